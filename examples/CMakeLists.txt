find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

add_executable(classify classify.cpp)
target_compile_definitions(classify PRIVATE MODEL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/digits")
target_include_directories(classify SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(classify PRIVATE dunnock::dunnock ${STB_LIBRARY})
