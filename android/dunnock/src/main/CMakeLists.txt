# The JNI library and, for a desktop JVM, dunnock.jar. On Android, Gradle compiles the Java.
add_library(dunnock_jni SHARED cpp/bridge.cpp cpp/image.cpp cpp/net.cpp)
target_link_libraries(dunnock_jni PRIVATE dunnock)
if(ANDROID)
    target_sources(dunnock_jni PRIVATE cpp/android.cpp)
    return()
endif()

find_package(Java REQUIRED COMPONENTS Development)
find_package(JNI REQUIRED COMPONENTS JVM)
target_link_libraries(dunnock_jni PRIVATE JNI::JNI)
if(WIN32)
    set_target_properties(dunnock_jni PROPERTIES PREFIX "")  # the name that System.loadLibrary looks for
endif()

include(UseJava)
file(GLOB sources CONFIGURE_DEPENDS java/dunnock/*.java)
list(FILTER sources EXCLUDE REGEX "/(Assets|Bitmaps)\\.java$")
set(CMAKE_JAVA_COMPILE_FLAGS --release 8 -encoding UTF-8)
add_jar(dunnock_jar ${sources} OUTPUT_NAME dunnock)
add_dependencies(dunnock_jar dunnock_jni)
