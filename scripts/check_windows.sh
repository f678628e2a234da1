#!/usr/bin/env bash
# Cross-builds the DLL with MinGW. Runs the C++ tests, the conformance cases and an application under Wine.
source "$(dirname "$0")/common.sh"

need_build_tools g++-mingw-w64-x86-64-posix wine wine64 googletest
compiler=x86_64-w64-mingw32-g++-posix
configure windows --no-warn-unused-cli
cmake --build --preset windows -- --quiet

scratch=$(mktemp -d)
# The overrides keep Wine from offering to download Mono and Gecko, and from writing menu entries.
export WINEPREFIX="$scratch/wine" WINEDEBUG=-all WINEDLLOVERRIDES="mscoree,mshtml,winemenubuilder.exe=" LC_ALL=C.UTF-8
trap 'wineserver --kill || true; wineserver --wait; rm -rf "$scratch"' EXIT
WINEPATH="$scratch/prefix/bin"
for runtime in libstdc++-6.dll libwinpthread-1.dll; do
    WINEPATH+=";$(dirname "$($compiler -print-file-name=$runtime)")"
done
export WINEPATH
mkdir "$WINEPREFIX"
wineserver --persistent
wine wineboot --init &>/dev/null

cmake --install build/windows --prefix "$scratch/prefix" >/dev/null
ctest --preset windows

cmake -S tests/embedding -B "$scratch/app" -G Ninja --toolchain "$PWD/cmake/toolchains/mingw.cmake" \
    -DCMAKE_PREFIX_PATH="$scratch/prefix" >/dev/null
cmake --build "$scratch/app" -- --quiet

for tier in portable avx2 avx2_vnni avx512 avx512_vnni; do
    export DUNNOCK_CPU_TIER=$tier
    # The variable is a cap, so a tier that this machine lacks comes back as a lower one.
    report=$(wine "$scratch/app/app.exe" examples/digits | tr -d '\r')
    if [[ $report != *" $tier" ]]; then
        echo "[$tier] skipped: this machine lacks it"
    elif [[ -d ../shared/conformance ]]; then
        echo -n "[$tier] "
        wine build/windows/tools/run_cases.exe ../shared/conformance
    else
        echo "[$tier] $report. There is no ../shared, so the conformance cases are skipped"
    fi
done
