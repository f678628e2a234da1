#pragma once

#include "layer/cuda/driver.h"
#include "layer/cuda/launch.h"
#include "layer/gpu/device.h"

namespace dunnock::cuda {

struct Function {
    CUfunction handle;
    unsigned threads, shared_bytes;    // at most
    const TileShape* shape = nullptr;  // of a GEMM
};

// A context with the kernels loaded. It lasts as long as the process.
struct Module {
    CUcontext context = nullptr;
    std::vector<Function> kernels;  // by gpu::Kernel, up to the GEMM
    std::vector<Function> gemms;    // by tile
    Function matrix_attention{};
    bool overlaps = false;  // a launch may start before the one that it follows has ended
    bool clusters = false;  // the splits of a tile are one
};

std::unique_ptr<gpu::Queue> create_queue(const Module& module);

}  // namespace dunnock::cuda
