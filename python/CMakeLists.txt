find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_dunnock NB_STATIC NB_SUPPRESS_WARNINGS ${sources})
target_include_directories(_dunnock PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(_dunnock PRIVATE DUNNOCK_VERSION="${PROJECT_VERSION}")
target_link_libraries(_dunnock PRIVATE dunnock_internal)
target_link_options(_dunnock PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)
install(TARGETS _dunnock LIBRARY DESTINATION dunnock COMPONENT python EXCLUDE_FROM_ALL)

# With this folder of the build on PYTHONPATH, the package imports without being installed.
set_target_properties(_dunnock PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}/dunnock>)
file(GLOB package RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS dunnock/*.py* dunnock/py.typed)
foreach(file IN LISTS package)
    configure_file(${file} ${file} COPYONLY)
endforeach()
