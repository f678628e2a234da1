# The `dunnock` command.
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_library(EXIF_LIBRARY exif REQUIRED)
find_path(EXIF_INCLUDE_DIR libexif/exif-data.h REQUIRED)

# The work: every other folder of tools/.
file(GLOB work CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tools/*/*.cpp)
list(FILTER work EXCLUDE REGEX "/tools/cli/[^/]+$")
add_library(dunnock_tools STATIC ${work})
dunnock_compile_by_folder(dunnock_tools)
target_include_directories(dunnock_tools PUBLIC .. ${PROJECT_SOURCE_DIR}/src)
target_include_directories(dunnock_tools SYSTEM PRIVATE ${EXIF_INCLUDE_DIR})
target_link_libraries(dunnock_tools PUBLIC dunnock_bench_models OpenMP::OpenMP_CXX
                                    PRIVATE PNG::PNG JPEG::JPEG ${EXIF_LIBRARY})

# Each commands/NAME.cpp defines add_NAME.
file(GLOB commands CONFIGURE_DEPENDS commands/*.cpp)
list(TRANSFORM commands REPLACE "^.*/([a-z_]+)\\.cpp$" "COMMAND(\\1)" OUTPUT_VARIABLE command_list)
list(JOIN command_list "\n" command_list)
file(CONFIGURE OUTPUT commands.def CONTENT "${command_list}\n")

add_executable(dunnock_cli main.cpp flags.cpp ${commands})
target_include_directories(dunnock_cli PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(dunnock_cli PRIVATE DUNNOCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(dunnock_cli PRIVATE dunnock_tools CLI11::CLI11 nlohmann_json::nlohmann_json)
# CLI11 and JSON are slow to compile, and gain nothing from being optimised.
target_compile_options(dunnock_cli PRIVATE ${as_gcc}-O0)
set_target_properties(dunnock_cli PROPERTIES OUTPUT_NAME dunnock UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
                                             RUNTIME_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/bin>)
if(DUNNOCK_INSTALL)
    install(TARGETS dunnock_cli)
endif()
