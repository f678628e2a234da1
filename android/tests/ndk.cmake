# The NDK's compiler, STL, linker and flags, on this machine's own C library.
set(ANDROID TRUE)
set(CMAKE_CXX_COMPILER clang++)
set(CMAKE_CXX_FLAGS_INIT "-stdlib=libc++ -D__ANDROID__ -fdata-sections -ffunction-sections -fstack-protector-strong \
-Wformat -Werror=format-security")
set(CMAKE_SHARED_LINKER_FLAGS_INIT
    "-fuse-ld=lld -Wl,--no-undefined,--no-undefined-version,--fatal-warnings,--gc-sections")
