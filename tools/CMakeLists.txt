find_package(CLI11 REQUIRED)

add_executable(run_cases run_cases.cpp cases.cpp)
target_include_directories(run_cases PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(run_cases PRIVATE dunnock CLI11::CLI11)
# CLI11 is slow to optimise, and gains nothing from it.
set_source_files_properties(run_cases.cpp PROPERTIES COMPILE_OPTIONS -O0)
