find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

add_executable(classify classify.cpp)
target_compile_definitions(classify PRIVATE MODEL_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/digits")
target_include_directories(classify SYSTEM PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(classify PRIVATE dunnock::dunnock ${STB_LIBRARY})

add_executable(ncnn_app ncnn_app/main.cpp)
target_link_libraries(ncnn_app PRIVATE dunnock::ncnn)

if(NOT DUNNOCK_SANITIZE)  # the C compiler need not share the C++ one's sanitizers
    enable_language(C)
    add_executable(classify_c classify.c)
    set_target_properties(classify_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
    target_compile_options(classify_c PRIVATE -Wpedantic)
    target_link_libraries(classify_c PRIVATE dunnock::dunnock)
endif()
