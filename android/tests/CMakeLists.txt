# What Gradle builds, against mocks of Android's libraries. Configure it with ndk.cmake.
cmake_minimum_required(VERSION 3.25)
project(dunnock_android_tests LANGUAGES CXX)

find_package(JNI REQUIRED COMPONENTS JVM)
include_directories(SYSTEM /usr/include/android ${JNI_INCLUDE_DIRS})
# What the NDK's headers and libc++ expect of Android's C library.
add_compile_options("-D__RENAME_IF_FILE_OFFSET64(name)=" -idirafter ${PROJECT_BINARY_DIR}/bionic)
file(CONFIGURE OUTPUT bionic/xlocale.h CONTENT "")
file(CONFIGURE OUTPUT bionic/android/api-level.h CONTENT "#define __ANDROID_API__ 21\n")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_CXX_STANDARD 17)

add_library(android SHARED mock/libandroid.cpp)
add_library(jnigraphics ALIAS android)
add_library(log ALIAS android)

# Debian has no libomp.a. An empty one satisfies -static-openmp, and the shared library then fills in.
file(WRITE ${PROJECT_BINARY_DIR}/libomp.a "!<arch>\n")
link_directories(${PROJECT_BINARY_DIR})
set(CMAKE_CXX_STANDARD_LIBRARIES -l:libomp.so.5)

add_subdirectory(../dunnock library)

# It sees only the folders of the Prefab modules `dunnock` and `ncnn`, and has an ncnn app's usual flags.
add_library(ncnn_app SHARED ncnn_app.cpp)
target_include_directories(ncnn_app PRIVATE ../../include ../../include/compat/ncnn)
target_compile_options(ncnn_app PRIVATE -fno-rtti -fno-exceptions -Wall -Werror)
target_link_libraries(ncnn_app PRIVATE $<TARGET_FILE:dunnock> android)
add_dependencies(ncnn_app dunnock)
