#!/usr/bin/env bash
# Checks what can be checked of android/ without the SDK: see docs/android.md.
source "$(dirname "$0")/common.sh"

need_clang lld libc++-dev libc++abi-dev junit4 android-platform-frameworks-native-headers android-liblog-dev \
    g++-aarch64-linux-gnu
command -v javac >/dev/null || need_packages default-jdk-headless
JAVA_HOME=$(dirname "$(dirname "$(readlink -f "$(command -v javac)")")")
export JAVA_HOME LC_ALL=C.UTF-8

fail() {
    echo "$*" >&2
    exit 1
}

# Takes the folder of the libraries, then java's arguments. -Xcheck:jni only prints its findings.
checked_java() {
    local output
    output=$(java -Xcheck:jni -Djava.library.path="$1" "${@:2}" 2> >(grep -v '^dunnock: ' >&2)) || fail "$output"
    echo "$output"
    ! grep -qi warning <<<"$output" || fail "The JVM found fault with the JNI calls."
}

echo "--- The libraries as Gradle configures them, with clang, libc++ and lld"
cmake -S android/tests -B build/android -G Ninja --toolchain "$PWD/android/tests/ndk.cmake" \
    -DCMAKE_BUILD_TYPE=Release -DDUNNOCK_VULKAN=OFF --log-level=WARNING >/dev/null
cmake --build build/android
read -ra targets <<<"$(sed -En "s/^ *targets (.*').*/\1/p" android/dunnock/build.gradle | tr -d "',")"
cmake --build build/android --target "${targets[@]}"
unbuilt=$(sed -En '/^    prefab \{/,$s/^ {8}(\w+) \{$/\1/p' android/dunnock/build.gradle |
    grep -vxFf <(printf '%s\n' "${targets[@]}") || true)
[[ -z $unbuilt ]] || fail "Gradle needs these Prefab modules among its targets: $unbuilt"
libraries=(build/android/lib/libdunnock.so build/android/lib/libdunnock_jni.so)
alignments=$(readelf -lW "${libraries[@]}" | awk '$1 == "LOAD" { print $NF }' | sort -u)
[[ $alignments == 0x4000 ]] || fail "Segments are aligned to $alignments, not to 16 KB."
link=$(ninja -C build/android -t commands dunnock | grep -e '-soname,libdunnock\.')
[[ $link == *-static-openmp* && $link != */libomp.so* ]] || fail "OpenMP is not linked statically: $link"
unknown=$(nm -Du "${libraries[@]}" | sed -En 's/ *U (__isoc(99|23)_)?(.*)@GLIBC.*/\3/p' | sort -u |
    grep -vxFf <(grep -v '^#' android/tests/api21.txt | tr ' ' '\n') || true)
[[ -z $unknown ]] || fail "If Android has these at API level 21, add them to android/tests/api21.txt: $unknown"

echo "--- The arm64 tiers, whose assembly and intrinsics clang reads differently from gcc"
cmake -S . -B build/android-arm64 -G Ninja -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_CXX_COMPILER_TARGET=aarch64-linux-gnu \
    -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DOpenMP_CXX_FLAGS=-fopenmp -DOpenMP_CXX_LIB_NAMES= \
    -DDUNNOCK_{BUILD_TESTS,BUILD_TOOLS,VULKAN,INSTALL}=OFF --log-level=WARNING >/dev/null
cmake --build build/android-arm64 --target dunnock_neon_{dot,i8mm,bf16}

echo "--- The Java API, the sample app and an ncnn app's C++, on mocks of Android"
junit=/usr/share/java/junit4.jar classes=build/android/classes
mapfile -t sources < <(find android -path '*/build' -prune -o -name '*.java' -print)
rm -rf $classes
javac --release 8 -encoding UTF-8 -Xlint:all,-options,-path -Werror -cp $junit -d $classes "${sources[@]}"
checked_java build/android/lib -cp $junit:$classes org.junit.runner.JUnitCore dunnock.{Net,Letterbox,Android}Test

echo "--- The desktop library and its example"
configure release -B build/java -DDUNNOCK_BUILD_JAVA=ON -DDUNNOCK_CUDA=OFF
cmake --build build/java --target dunnock_jar
answer=$(checked_java build/java/java -cp build/java/java/dunnock.jar examples/Classify.java)
echo "$answer"
[[ $answer == two* ]] || fail "The example misread its picture."
