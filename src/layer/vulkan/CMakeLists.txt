find_path(DUNNOCK_VULKAN_HEADERS vulkan/vulkan_core.h HINTS $ENV{VULKAN_SDK}/include)
find_program(DUNNOCK_GLSLANG NAMES glslang glslangValidator HINTS $ENV{VULKAN_SDK}/bin)
find_program(DUNNOCK_SPIRV_OPT spirv-opt HINTS $ENV{VULKAN_SDK}/bin)
if(NOT DUNNOCK_VULKAN_HEADERS OR NOT DUNNOCK_GLSLANG OR NOT DUNNOCK_SPIRV_OPT)
    message(STATUS "Building without the vulkan back end, which needs Vulkan's headers, glslang and spirv-opt")
    return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
file(GLOB shader_parts CONFIGURE_DEPENDS shaders/* ../gpu/kernels/* ../../graph/elementwise.def)
add_library(dunnock_vulkan OBJECT ${sources})
dunnock_compile_by_folder(dunnock_vulkan)
target_sources(dunnock_vulkan PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/shaders.cpp)
target_include_directories(dunnock_vulkan PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(dunnock_vulkan SYSTEM PUBLIC ${DUNNOCK_VULKAN_HEADERS})
# Vulkan's structures are meant to be zero where nothing is said.
target_compile_options(dunnock_vulkan PRIVATE -Wno-missing-field-initializers)
target_sources(dunnock PRIVATE $<TARGET_OBJECTS:dunnock_vulkan>)
target_link_libraries(dunnock PRIVATE ${CMAKE_DL_LIBS})
set_property(SOURCE ../../runtime/devices.cpp TARGET_DIRECTORY dunnock APPEND PROPERTY COMPILE_DEFINITIONS DUNNOCK_VULKAN)

set(glslang ${DUNNOCK_GLSLANG} --quiet --target-env vulkan1.1 -g0 -I${PROJECT_SOURCE_DIR}/src)

# The modules are inlined here because a driver would do it for each pipeline, before it prunes by the constants.
# -O would also rewrite arithmetic, which spoils the range reduction of sin.
set(prune --ccp --eliminate-dead-branches --merge-blocks --eliminate-dead-code-aggressive)
set(passes --eliminate-dead-branches --merge-return --inline-entry-points-exhaustive --eliminate-dead-functions
           --private-to-local --scalar-replacement=0 --convert-local-access-chains --eliminate-local-single-block
           --eliminate-local-single-store --ssa-rewrite ${prune} --ssa-rewrite --redundancy-elimination ${prune}
           --eliminate-dead-inserts --vector-dce --eliminate-dead-code-aggressive --compact-ids)

function(dunnock_add_shader name source)
    add_custom_command(
        OUTPUT ${name}.inc
        COMMAND ${glslang} -DKERNEL_${name} ${ARGN} -o ${name}.spv ${CMAKE_CURRENT_SOURCE_DIR}/shaders/${source}
        COMMAND ${DUNNOCK_SPIRV_OPT} --target-env=vulkan1.1 ${passes} ${name}.spv -o ${name}.spv
        COMMAND ${CMAKE_COMMAND} -DINPUT=${name}.spv -DOUTPUT=${name}.inc -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
        DEPENDS ${shader_parts} embed.cmake
        VERBATIM)
    target_sources(dunnock_vulkan PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.inc)
    set(arrays "${arrays}const std::uint32_t ${name}_words[] = {\n#include \"${name}.inc\"\n};\n" PARENT_SCOPE)
    set(cases "${cases}    if (name == \"${name}\") return ${name}_words;\n" PARENT_SCOPE)
endfunction()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../gpu/kernels/kernels.def)
file(STRINGS ../gpu/kernels/kernels.def kernels REGEX "^DUNNOCK_KERNEL")
foreach(line IN LISTS kernels)
    string(REGEX MATCH "\\(([a-z_0-9]+), ([a-z_0-9]+), ([a-z]+), ([0-9]+)\\)" line "${line}")
    set(name ${CMAKE_MATCH_1})
    set(definitions -DRUN=${CMAKE_MATCH_2} -DEVERY_OP=${CMAKE_MATCH_3} -DSCRATCH=${CMAKE_MATCH_4})
    dunnock_add_shader(${name} kernel.comp ${definitions})
    if(name MATCHES "^(depthwise|gemv|map$|norm|pool|reduce|softmax|sum_columns)")
        dunnock_add_shader(${name}_float32 kernel.comp ${definitions} -DFLOAT32_ONLY)
    endif()
endforeach()
dunnock_add_shader(gemm gemm.comp)
dunnock_add_shader(gemm_float32 gemm.comp -DFLOAT32_ONLY)
dunnock_add_shader(gemm_staged_float32 gemm.comp -DSTAGED -DFLOAT32_ONLY)
dunnock_add_shader(gemm_dots gemm.comp -DDOTS)
dunnock_add_shader(gemm_staged gemm.comp -DSTAGED)
dunnock_add_shader(gemm_staged_dots gemm.comp -DSTAGED -DDOTS)

execute_process(COMMAND ${glslang} -DSTAGED -DMATRICES -o probe.spv ${CMAKE_CURRENT_SOURCE_DIR}/shaders/gemm.comp
                WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE too_old OUTPUT_QUIET ERROR_QUIET)
if(too_old)
    message(STATUS "The vulkan back end will not use cooperative matrices, which ${DUNNOCK_GLSLANG} cannot compile")
else()
    dunnock_add_shader(gemm_matrices gemm.comp -DSTAGED -DMATRICES)
endif()

file(CONFIGURE OUTPUT shaders.cpp CONTENT [[
#include "layer/vulkan/spirv.h"

namespace dunnock::vulkan {
namespace {
${arrays}}  // namespace

Spirv find_shader(std::string_view name) {
${cases}    return {};
}

}  // namespace dunnock::vulkan
]])
