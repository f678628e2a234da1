#!/usr/bin/env bash
# Builds and runs applications outside the checkout, in each way that docs/embedding.md gives, after test.sh has built
# build/release. Checks the size, the exports and the needs of the shared library.
source "$(dirname "$0")/common.sh"

need_build_tools binutils git pkg-config
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp -r tests/embedding examples/{digits,ncnn_app} "$scratch"
cp examples/classify.c "$scratch/embedding/c"
model=("$scratch"/digits/digits.{param,bin})

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# Takes a project's folder, a name for its build, then options for CMake.
build() {
    cmake -S "$scratch/$1" -B "$scratch/build/$2" -G Ninja --log-level=WARNING --no-warn-unused-cli "${@:3}" >/dev/null
    CCACHE_BASEDIR=$scratch cmake --build "$scratch/build/$2" -- --quiet
}

run() {
    echo -n "$1: "
    "$scratch/build/$1" "${@:2}"
}

check_installed() {
    local kind=$1 prefix=$scratch/$1 flags
    build embedding "$kind/cmake" -DCMAKE_PREFIX_PATH="$prefix"
    run "$kind/cmake/app" "$scratch/digits"
    build ncnn_app "$kind/ncnn" -DCMAKE_PREFIX_PATH="$prefix"
    run "$kind/ncnn/ncnn_app" "$scratch/digits"
    build embedding/c "$kind/c" -DCMAKE_PREFIX_PATH="$prefix"
    run "$kind/c/classify" "${model[@]}"

    local -x PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib
    read -ra flags <<<"$(pkg-config --cflags --libs dunnock)"
    mkdir "$scratch/build/$kind/pkg-config"
    "$CXX" -std=c++17 -fno-exceptions -fno-rtti "$scratch/embedding/app.cpp" "${flags[@]}" \
        -o "$scratch/build/$kind/pkg-config/app"
    run "$kind/pkg-config/app" "$scratch/digits"
    cc -std=c99 "$scratch/embedding/c/classify.c" "${flags[@]}" -o "$scratch/build/$kind/pkg-config/classify"
    run "$kind/pkg-config/classify" "${model[@]}"
}

check_shared_library() {
    local library=$1 limit=3000000 bytes name
    bytes=$(stat --dereference --format %s "$library")
    echo "The stripped CPU-only library has $bytes bytes"
    ((bytes < limit)) || fail "the limit is $limit"

    readelf --dynamic "$library" >"$scratch/dynamic"
    grep -q 'SONAME.*libdunnock\.so\.[0-9]' "$scratch/dynamic" || fail "there is no soname"
    if grep NEEDED "$scratch/dynamic" | grep -Ev '\[(lib(c|m|gcc_s|stdc\+\+|g?omp)|ld-linux[-a-z0-9]*)\.so'; then
        fail "it needs more than the C, C++ and OpenMP runtimes"
    fi

    # What is left of each symbol is a public function or class, or else something that no header marks.
    nm --dynamic --defined-only --demangle --format=just-symbols "$library" |
        sed -E 's/^(typeinfo|typeinfo name|vtable) for //; s/[[(].*//; s/^dunnock::(\w+)(::[^:]+)?$/\1/' |
        sort -u >"$scratch/exports"
    [[ -s $scratch/exports ]] || fail "it exports nothing"
    printf '#include "%s"\n' include/dunnock/*.h | "$CXX" -E -P -Iinclude -xc++ - | tr '\n;{' ' \n' |
        grep -oP 'visibility\("default"\)\)\) \K[^(]*' >"$scratch/declarations"
    while read -r name; do
        grep -qFw -- "$name" "$scratch/declarations" || fail "it exports $name, which is not public"
    done <"$scratch/exports"
}

# Each package is moved before it is used.
cmake --install build/release --prefix "$scratch/elsewhere" >/dev/null
mv "$scratch/elsewhere" "$scratch/static"
check_installed static

# This is at the same depth as build/release, so that ccache finds the library's objects.
configure release -B build/embedding -DBUILD_SHARED_LIBS=ON -DDUNNOCK_BUILD_TESTS=OFF -DDUNNOCK_BUILD_TOOLS=OFF \
    -DDUNNOCK_CUDA=OFF -DDUNNOCK_VULKAN=OFF
cmake --build build/embedding -- --quiet
cpack --config build/embedding/CPackConfig.cmake -B "$scratch/cpack" >/dev/null
mkdir "$scratch/shared"
tar -xf "$scratch"/cpack/dunnock-*.tar.gz -C "$scratch/shared" --strip-components=1
check_installed shared
check_shared_library "$scratch/shared/lib/libdunnock.so"

# The repository holds the files as they are now. No cache has a subproject's objects, so they are not optimised.
snapshot=(git --git-dir="$scratch/dunnock.git" --work-tree=. -c user.name=check -c user.email=check@localhost)
git init --quiet --bare --initial-branch=main "$scratch/dunnock.git"
"${snapshot[@]}" add --all
"${snapshot[@]}" commit --quiet --no-gpg-sign --no-verify --message=Snapshot
build embedding fetched -DREPOSITORY="file://$scratch/dunnock.git" \
    -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG=-O0 -DDUNNOCK_UNITY=ON -DDUNNOCK_CUDA=OFF -DDUNNOCK_VULKAN=OFF \
    -DCMAKE_DISABLE_FIND_PACKAGE_{GTest,CLI11,fmt,nlohmann_json,Python}=ON
run fetched/app "$scratch/digits"
run fetched/ncnn_app "$scratch/digits"
