#!/usr/bin/env bash
# Runs the conformance cases, published models and graphs in ../shared on the module that test.sh built.
source "$(dirname "$0")/common.sh"

if [[ ! -d ../shared/tools ]]; then
    echo "Skipped: there is no ../shared"
    exit
fi
need_python test
export PYTHONPATH="$PWD/build/release/python" PYTHONDONTWRITEBYTECODE=1

check() {
    echo "${DUNNOCK_CPU_TIER:+[$DUNNOCK_CPU_TIER] }$*"
    python "$@"
}

check ../shared/tools/conform.py --backend reference
for tier in portable avx2 avx2_vnni avx512 avx512_vnni; do
    # The variable is a cap, so a tier that this machine lacks comes back as a lower one.
    report=$(DUNNOCK_CPU_TIER=$tier build/release/benchmark/benchdunnock --json squeezenet 2>/dev/null)
    if [[ $report != *"\"$tier\""* ]]; then
        echo "[$tier] skipped: this machine lacks it"
        continue
    fi
    DUNNOCK_CPU_TIER=$tier check ../shared/tools/conform.py --backend cpu
done
check ../shared/tools/models.py --backend reference
check ../shared/tools/models.py --backend cpu
check ../shared/tools/models.py --backend cpu --precision bf16
check ../shared/tools/edges.py
if [[ -e build/release/tests/cuda/libcuda.so.1 ]]; then
    echo "On the emulated CUDA driver:"
    (
        export LD_LIBRARY_PATH="$PWD/build/release/tests/cuda"
        for device in 0 1 2; do
            build/release/tools/run_cases ../shared/conformance --backend cuda --device "$device"
        done
        check ../shared/tools/models.py --backend cuda
        check ../shared/tools/models.py --backend cuda --precision fp16 squeezenet-v1.1 slanet-head
    )
fi
check tools/check_graphs.py ../shared/graphs
check tools/check_batches.py ../shared/models
