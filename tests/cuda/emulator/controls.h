#pragma once

// The emulator is a libcuda.so.1 that runs the kernels' own sources on the CPU. Its devices are an sm_90 of 132
// multiprocessors, an sm_75 of 2 and an sm_80 of 1; the small ones make the planner choose large tiles for small tests.
namespace dunnock::emulator {

// What the function `dunnock_emulator_controls` points to.
struct Controls {
    // After this many more calls that can fail, the next returns `failure`. Negative: never.
    long calls_until_failure = -1;
    int failure = 0;
    // Every call returns this while it is set, as a real context's do after a fault.
    int sticky_failure = 0;

    long calls = 0, allocations = 0, graph_launches = 0, kernel_launches = 0, bytes_to_host = 0, bytes_from_host = 0;
    long live_objects = 0;
};

}  // namespace dunnock::emulator
