# An application's project, which scripts/check_embedding.sh builds outside the checkout.
cmake_minimum_required(VERSION 3.25)
project(app CXX)

# None of these would do for Dunnock's own sources.
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-fno-exceptions -fno-rtti -ffast-math -Wall -Wextra -Wpedantic -Wsign-conversion -Werror)

if(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(dunnock GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
    FetchContent_MakeAvailable(dunnock)
    add_executable(ncnn_app ${dunnock_SOURCE_DIR}/examples/ncnn_app/main.cpp)
    target_compile_options(ncnn_app PRIVATE -Wno-sign-conversion)
    target_link_libraries(ncnn_app PRIVATE dunnock::ncnn)
else()
    find_package(dunnock 0.2 REQUIRED)
endif()

add_executable(app app.cpp)
target_link_libraries(app PRIVATE dunnock::dunnock)

add_library(after_xlib OBJECT after_xlib.cpp)
target_compile_options(after_xlib PRIVATE -Wno-sign-conversion)
target_link_libraries(after_xlib PRIVATE dunnock::ncnn)
