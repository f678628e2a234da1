find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/layer/(cpu/kernels|cuda|vulkan)/")

add_library(dunnock ${sources})
add_library(dunnock::dunnock ALIAS dunnock)
dunnock_compile_by_folder(dunnock)
target_include_directories(dunnock PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
target_link_libraries(dunnock PRIVATE OpenMP::OpenMP_CXX)

add_subdirectory(layer/cpu)
if(DUNNOCK_CUDA AND CUDAToolkit_FOUND)
    add_subdirectory(layer/cuda)
endif()
if(DUNNOCK_VULKAN)
    add_subdirectory(layer/vulkan)
endif()
