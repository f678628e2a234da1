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

# Gradle fails unless it has built a target for each Prefab module, even one of headers alone. These are not packaged.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(ncnn STATIC ${PROJECT_BINARY_DIR}/empty.cpp)
add_library(ncnn_prefixed STATIC ${PROJECT_BINARY_DIR}/empty.cpp)
