#pragma once

#include "dunnock/cpu.h"
#include "dunnock/export.h"

namespace dunnock {

enum class Backend {
    automatic,  // the best one present
    reference,  // each layer's plain definition
    cpu,        // SIMD kernels on a planned graph
    vulkan,
    cuda,
};

// The lowest precision that a back end may compute in. One that gains nothing from it stays in fp32.
enum class Precision { fp32, fp16, bf16 };

// "auto", "reference", "cpu", "vulkan", "cuda"; "fp32", "fp16", "bf16".
DUNNOCK_API const char* name_of(Backend backend);
DUNNOCK_API const char* name_of(Precision precision);

struct Option {
    Backend backend = Backend::cpu;
    bool use_vulkan_compute = false;  // as in ncnn: makes `cpu` mean `vulkan`
    Precision precision = Precision::fp32;
    int device_index = 0;  // of a GPU back end: see list_devices
    int num_threads = get_physical_big_cpu_count();
    // Frees a blob once all its consumers have run. It can still be extracted, at the cost of computing it again.
    bool lightmode = true;
    bool use_winograd_convolution = true;
};

}  // namespace dunnock
