#!/usr/bin/env bash
# Usage: tests/fuzz/run.sh SECONDS [FUZZER...]
# Builds the fuzzers and runs each for that long. Corpora, logs and findings stay in build/fuzz/runs.
# To replay a finding: DUNNOCK_FUZZ_VERBOSE=1 build/fuzz/tests/fuzz/fuzz_NAME FILE
set -euo pipefail
cd "$(dirname "$0")/../.."

seconds=${1:?usage: tests/fuzz/run.sh SECONDS [FUZZER...]}
shift
(($#)) || set -- text_graph binary_graph weights expression load_and_run

cmake --preset fuzz --log-level=WARNING >/dev/null
cmake --build --preset fuzz --target fuzzers

status=0
for name; do
    run=build/fuzz/runs/$name
    mkdir -p "$run/corpus"
    if [[ -d tests/fuzz/seeds/$name ]]; then
        cp "tests/fuzz/seeds/$name"/* "$run/corpus"
    else
        # A seed is each paragraph.
        awk -v RS= -v prefix="$run/corpus/seed" '{ print > (prefix NR); close(prefix NR) }' "tests/fuzz/seeds/$name.txt"
    fi
    if UBSAN_OPTIONS=print_stacktrace=1 "build/fuzz/tests/fuzz/fuzz_$name" "$run/corpus" -dict=tests/fuzz/format.dict \
        -max_total_time="$seconds" -timeout=20 -max_len=2048 -artifact_prefix="$run/" &>"$run/log"; then
        echo "$name: $(tail -n 1 "$run/log")"
    else
        tail -n 80 "$run/log"
        echo "$name: FAILED"
        status=1
    fi
done
exit "$status"
