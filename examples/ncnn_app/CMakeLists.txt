cmake_minimum_required(VERSION 3.16)
project(ncnn_app CXX)
set(CMAKE_CXX_STANDARD 11)

add_executable(ncnn_app main.cpp)

# With ncnn, these two lines say find_package(ncnn) and link `ncnn`.
find_package(dunnock REQUIRED)
target_link_libraries(ncnn_app PRIVATE dunnock::ncnn)
