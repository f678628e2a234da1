# Only nvcc and cuda.h are used: the kernels are embedded as a fatbin, and the driver is opened at run time.
set(DUNNOCK_CUDA_ARCHITECTURES 75 80 90 CACHE STRING "Those to compile kernels for; newer GPUs compile the last one's PTX")

set(fatbin ${CMAKE_CURRENT_BINARY_DIR}/kernels.fatbin)
set(flags -std=c++20 --expt-relaxed-constexpr -Xfatbin=-compress-all -Xptxas=--warn-on-spills)
if(DUNNOCK_BUILD_TESTS)
    list(APPEND flags -Xptxas=--warning-as-error)
endif()
foreach(architecture IN LISTS DUNNOCK_CUDA_ARCHITECTURES)
    set(newest ${architecture})
    # Only this target has the instructions for warpgroups. No other GPU can use its code, or its PTX.
    string(REGEX REPLACE "^90$" 90a architecture ${architecture})
    list(APPEND flags -gencode=arch=compute_${architecture},code=sm_${architecture})
endforeach()
add_custom_command(
    OUTPUT ${fatbin}
    COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${flags} -gencode=arch=compute_${newest},code=compute_${newest}
            -I${PROJECT_SOURCE_DIR}/src -MD -MF ${fatbin}.d -fatbin -o ${fatbin}
            ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernels.cu
    DEPENDS kernels/kernels.cu
    DEPFILE ${fatbin}.d
    COMMENT "Compiling the CUDA kernels"
    VERBATIM)

add_library(dunnock_cuda OBJECT backend.cpp driver.cpp fatbin.cpp queue.cpp)
target_include_directories(dunnock_cuda PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(dunnock_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
set_source_files_properties(fatbin.cpp PROPERTIES OBJECT_DEPENDS ${fatbin} COMPILE_DEFINITIONS DUNNOCK_FATBIN="${fatbin}")

target_sources(dunnock PRIVATE $<TARGET_OBJECTS:dunnock_cuda>)
target_link_libraries(dunnock PRIVATE ${CMAKE_DL_LIBS})
set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/runtime/devices.cpp TARGET_DIRECTORY dunnock
             APPEND PROPERTY COMPILE_DEFINITIONS DUNNOCK_CUDA)
