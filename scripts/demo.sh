#!/usr/bin/env bash
# Installs what is missing, builds, classifies a sample picture and times a few networks.
source "$(dirname "$0")/common.sh"

need_build_tools
configure release -DDUNNOCK_BUILD_TESTS=OFF
cmake --build --preset release --target classify benchdunnock

printf '\n$ build/release/examples/classify examples/digits/sample.png\n'
build/release/examples/classify examples/digits/sample.png

networks=(squeezenet mobilenet mobilenet_int8 mobilenet_v2 shufflenet_v2 resnet18)
printf '\n$ build/release/benchmark/benchdunnock --loops 20 %s   # milliseconds\n' "${networks[*]}"
build/release/benchmark/benchdunnock --loops 20 "${networks[@]}" 2>&1
