# A stand-in for NVIDIA's driver. With its folder on LD_LIBRARY_PATH, any program's cuda back end runs on the CPU.
add_library(cuda_emulator SHARED emulator/driver.cpp emulator/kernels.cpp emulator/machine.cpp)
set_target_properties(cuda_emulator PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(cuda_emulator PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_include_directories(cuda_emulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(cuda_emulator PRIVATE dunnock_internal)
# As on a GPU, offsets of pixels that are never read may wrap, and memory is read as any type. Many ops have no y.
target_compile_options(cuda_emulator PRIVATE -fwrapv -fno-strict-aliasing -Wno-unused-variable)

target_sources(dunnock_tests PRIVATE cuda_test.cpp)
target_include_directories(dunnock_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
add_dependencies(dunnock_tests cuda_emulator)
add_test(NAME cuda_emulated COMMAND dunnock_tests --gtest_brief=1 --gtest_filter=Cuda*:Gpu*cuda*:RandomGraphs.Agree*)
set_tests_properties(cuda_emulated PROPERTIES ENVIRONMENT_MODIFICATION
                     "LD_LIBRARY_PATH=path_list_prepend:${CMAKE_CURRENT_BINARY_DIR};DUNNOCK_EXPECT_GPU=set:cuda")
