# A program of its own, built as ncnn apps often are: an older standard, no exceptions and no RTTI.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ncnn_tests ${sources})
dunnock_compile_by_folder(ncnn_tests)
set_target_properties(ncnn_tests PROPERTIES CXX_STANDARD 17)
target_compile_options(ncnn_tests PRIVATE ${as_gcc}-O0 ${as_gcc}-fno-exceptions -Wpedantic)
if(NOT DUNNOCK_SANITIZE)  # whose checks of virtual calls read the type information
    target_compile_options(ncnn_tests PRIVATE ${as_gcc}-fno-rtti)
endif()
target_link_libraries(ncnn_tests PRIVATE dunnock::ncnn GTest::gtest_main)
add_test(NAME ncnn_tests COMMAND ncnn_tests --gtest_brief=1)
set_tests_properties(ncnn_tests PROPERTIES ENVIRONMENT ${shader_cache})
