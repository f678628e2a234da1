add_executable(run_cases run_cases.cpp cases.cpp)
target_include_directories(run_cases PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(run_cases PRIVATE dunnock_internal)
if(CMAKE_CROSSCOMPILING)
    # CLI11 is only headers, so the build machine's serve. They come last, since its C library's lie beside them.
    find_path(DUNNOCK_CLI11_HEADERS CLI/CLI.hpp PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
    target_compile_options(run_cases PRIVATE -idirafter${DUNNOCK_CLI11_HEADERS})
else()
    find_package(CLI11 REQUIRED)
    target_link_libraries(run_cases PRIVATE CLI11::CLI11)
endif()
# CLI11 is slow to optimise, and gains nothing from it.
set_source_files_properties(run_cases.cpp PROPERTIES COMPILE_OPTIONS ${as_gcc}-O0)

if(DUNNOCK_BUILD_TOOLS AND DUNNOCK_BUILD_COMMAND)
    add_subdirectory(cli)
endif()
