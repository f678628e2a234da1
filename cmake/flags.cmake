# How Dunnock's own code is compiled. None of it reaches a parent project.
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang|IntelLLVM")
    message(FATAL_ERROR "Dunnock's kernels need the vector types of gcc or clang. In Visual Studio, use -T ClangCL.")
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_UNITY_BUILD OFF)
# The kernels are vectorised and unrolled in their source, so -O3 only adds size.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

if(APPLE AND CMAKE_OSX_ARCHITECTURES MATCHES ";")
    message(FATAL_ERROR "Each architecture has its own kernels. Build one at a time, and join them with lipo.")
elseif(APPLE AND CMAKE_OSX_ARCHITECTURES)
    set(CMAKE_SYSTEM_PROCESSOR ${CMAKE_OSX_ARCHITECTURES})
endif()

# `as_gcc` goes before a flag that clang-cl would not know, or would take to mean something else.
if(MSVC)
    set(as_gcc /clang:)
    add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
else()
    set(as_gcc "")
endif()

if(PROJECT_IS_TOP_LEVEL)
    add_compile_options(${as_gcc}-Wall ${as_gcc}-Wextra
                        $<$<CXX_COMPILER_ID:Clang,AppleClang>:${as_gcc}-Wno-overloaded-virtual>)
else()
    # A parent's flags come first. The library needs exceptions, NaNs and infinities inside, whatever those say, and
    # its warnings are not the parent's errors.
    if(MSVC)
        add_compile_options(/EHsc /GR /fp:precise /w)
    else()
        add_compile_options(-fexceptions -frtti -fno-fast-math -w)
    endif()
    add_compile_options($<$<CONFIG:>:-O2>)  # for a parent that chose no build type
endif()

if(WIN32 AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # gcc aligns the Win64 stack to 16 bytes, yet spills wider vectors with moves that need more (its bug 54412).
    add_compile_options(-Wa,-muse-unaligned-vector-move)
    # gcc 12 may use an MMX register and not free it. MinGW's exp and log run on the x87, and would then give NaN.
    add_compile_options(-mno-mmx)
    add_compile_options(-Wa,-mbig-obj)  # an unoptimised unit can pass 32,767 sections
endif()

if(DUNNOCK_SANITIZE)
    add_compile_options(-fsanitize=${DUNNOCK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer
                        $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)  # checked loops cannot be vectorised
    add_link_options(-fsanitize=${DUNNOCK_SANITIZE})
endif()
