#pragma once

#include "dunnock/option.h"
#include "platform.h"

namespace ncnn {

class Allocator;
class VkAllocator;
class PipelineCache;

// The base has the fields that act: num_threads, lightmode, use_winograd_convolution, use_vulkan_compute, and Dunnock's
// own backend and precision.
class Option : public dunnock::Option {
public:
    int vulkan_device_index = -1;  // replaces device_index unless it is negative

    // The rest are remembered and change nothing. Only `precision` lowers the precision, so these start as false.
    bool use_fp16_packed = false, use_fp16_storage = false, use_fp16_arithmetic = false, use_fp16_uniform = false;
    bool use_bf16_packed = false, use_bf16_storage = false;

    Allocator* blob_allocator = nullptr;
    Allocator* workspace_allocator = nullptr;
    bool use_local_pool_allocator = true;
    int openmp_blocktime = 20;
    int flush_denormals = 3;
    bool use_packing_layout = true;
    bool use_winograd23_convolution = true, use_winograd43_convolution = true, use_winograd63_convolution = true;
    bool use_sgemm_convolution = true;
    bool use_int8_inference = true, use_int8_packed = true, use_int8_storage = true, use_int8_arithmetic = true;
    bool use_mapped_model_loading = false;
    bool use_a53_a55_optimized_kernel = false;

    VkAllocator* blob_vkallocator = nullptr;
    VkAllocator* workspace_vkallocator = nullptr;
    VkAllocator* staging_vkallocator = nullptr;
    PipelineCache* pipeline_cache = nullptr;
    bool use_tensor_storage = false, use_weights_in_host_memory = false;
    bool use_subgroup_ops = true, use_shader_local_memory = true, use_cooperative_matrix = true;
    bool use_int8_uniform = true, use_int16_packed = true, use_int16_storage = true;
    bool use_shader_pack8 = false, use_image_storage = false;  // of older ncnn versions
};

}  // namespace ncnn
