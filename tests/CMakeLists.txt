find_package(GTest REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

set(folders support core model api layers graph cpu gpu)
list(TRANSFORM folders APPEND /*.cpp OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})

add_executable(dunnock_tests ${sources})
dunnock_compile_by_folder(dunnock_tests)
target_include_directories(dunnock_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(dunnock_tests PRIVATE dunnock GTest::gtest OpenMP::OpenMP_CXX)
# For support/allocations.cpp. _Znwm is operator new.
target_link_options(dunnock_tests PRIVATE LINKER:--wrap=malloc,--wrap=_Znwm)
target_compile_definitions(dunnock_tests PRIVATE DUNNOCK_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_precompile_headers(dunnock_tests PRIVATE <gtest/gtest.h>)
# The tests spend their time in the library.
target_compile_options(dunnock_tests PRIVATE $<IF:$<CONFIG:Debug>,-O0,-O1>)
add_test(NAME dunnock_tests COMMAND dunnock_tests --gtest_brief=1)
if(TARGET dunnock_cuda AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64")
    add_subdirectory(cuda)
endif()

add_library(public_headers OBJECT public_headers.cpp)
set_target_properties(public_headers PROPERTIES CXX_STANDARD 17)
target_compile_options(public_headers PRIVATE -fno-exceptions -fno-rtti -Wpedantic)
target_link_libraries(public_headers PRIVATE dunnock)
