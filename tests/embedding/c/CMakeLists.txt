# A project that knows only C. scripts/check_embedding.sh copies examples/classify.c beside this file.
cmake_minimum_required(VERSION 3.16)
project(classify C)

find_package(dunnock REQUIRED)
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE dunnock::dunnock)
