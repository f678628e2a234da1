find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/(image/kernels|layer/(cpu/kernels|cuda|vulkan))/")
if(NOT WIN32)
    list(FILTER sources EXCLUDE REGEX "/windows/[a-z_]+\\.cpp$")
endif()
if(NOT ANDROID)
    list(FILTER sources EXCLUDE REGEX "/src/android/[a-z_]+\\.cpp$")
endif()

add_library(dunnock ${sources})
add_library(dunnock::dunnock ALIAS dunnock)
dunnock_compile_by_folder(dunnock)
target_include_directories(dunnock PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE .)
target_compile_features(dunnock INTERFACE cxx_std_17)
target_link_libraries(dunnock PRIVATE OpenMP::OpenMP_CXX)
if(ANDROID)
    target_link_libraries(dunnock PUBLIC android jnigraphics log)
    # FindOpenMP names libomp.so, which Android does not ship.
    set_target_properties(OpenMP::OpenMP_CXX PROPERTIES INTERFACE_LINK_LIBRARIES "-fopenmp;-static-openmp")
endif()

# Outside the kernels little of the code is hot. gcc's -Os would slow loops and parsing too, so these only stop it from
# copying and padding code.
target_compile_options(dunnock PRIVATE ${as_gcc}-ffunction-sections ${as_gcc}-fdata-sections)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    target_compile_options(dunnock PRIVATE -fno-inline-functions -fno-partial-inlining --param=max-inline-insns-single=20
                           -fno-reorder-blocks-and-partition -freorder-blocks-algorithm=simple
                           -fno-align-functions -fno-align-jumps -fno-align-labels)
endif()

# ncnn's headers. They bring OpenMP with them, for the loops in an app's own layers.
add_library(dunnock_ncnn INTERFACE)
add_library(dunnock::ncnn ALIAS dunnock_ncnn)
set_target_properties(dunnock_ncnn PROPERTIES EXPORT_NAME ncnn)
target_include_directories(dunnock_ncnn INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/compat>
                                                  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/compat/ncnn>)
target_compile_features(dunnock_ncnn INTERFACE cxx_std_17)
target_link_libraries(dunnock_ncnn INTERFACE dunnock OpenMP::OpenMP_CXX)

add_subdirectory(layer/cpu)
add_subdirectory(image)
if(DUNNOCK_CUDA AND CUDAToolkit_FOUND)
    add_subdirectory(layer/cuda)
endif()
if(DUNNOCK_VULKAN)
    add_subdirectory(layer/vulkan)
endif()

# Tests, tools and the Python module link dunnock_internal, since they use what a shared library hides.
if(BUILD_SHARED_LIBS)
    include(${PROJECT_SOURCE_DIR}/cmake/shared.cmake)
else()
    add_library(dunnock_internal ALIAS dunnock)
endif()
