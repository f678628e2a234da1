# Makes `dunnock` a shared library that exports only the public API, and `dunnock_internal` an archive of its objects.

# Before 1.0, each minor version has its own ABI.
set_target_properties(dunnock PROPERTIES VERSION ${PROJECT_VERSION}
                                         SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
if(WIN32)
    set_target_properties(dunnock PROPERTIES DEFINE_SYMBOL DUNNOCK_BUILDING_SHARED)
    target_compile_definitions(dunnock INTERFACE DUNNOCK_SHARED)
else()
    set_target_properties(dunnock PROPERTIES DEFINE_SYMBOL "")  # so a compiler cache serves both kinds of library
endif()

if(APPLE)
    target_link_options(dunnock PRIVATE LINKER:-dead_strip)
elseif(NOT MSVC)
    target_link_options(dunnock PRIVATE LINKER:--gc-sections)
endif()
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
    target_link_options(dunnock PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map,--as-needed)
    set_property(TARGET dunnock APPEND PROPERTY LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)
endif()

get_target_property(other_objects dunnock SOURCES)
list(FILTER other_objects INCLUDE REGEX TARGET_OBJECTS)
get_target_property(libraries dunnock LINK_LIBRARIES)
add_library(dunnock_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:dunnock> ${other_objects})
target_include_directories(dunnock_internal PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(dunnock_internal PRIVATE ${libraries})
