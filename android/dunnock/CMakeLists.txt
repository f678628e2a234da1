# What Gradle builds: libdunnock.so and libdunnock_jni.so.
cmake_minimum_required(VERSION 3.25)
project(dunnock_android LANGUAGES CXX)

set(BUILD_SHARED_LIBS ON)
set(DUNNOCK_BUILD_JAVA ON)
set(DUNNOCK_CUDA OFF)
set(DUNNOCK_UNITY ON)
# Unoptimised kernels would make an app's debug build too slow to use.
string(APPEND CMAKE_CXX_FLAGS_DEBUG " -O2")
add_link_options(-Wl,-z,max-page-size=16384)

add_subdirectory(../.. engine)
