#pragma once

#include "layer/registry.h"

namespace dunnock {

void add_convolution_layers(Registry& registry);
void add_deconvolution_layers(Registry& registry);
void add_deformable_layers(Registry& registry);
void add_pooling_layers(Registry& registry);
void add_unfold_layers(Registry& registry);
void add_inner_product_layers(Registry& registry);
void add_gemm_layers(Registry& registry);
void add_matmul_layers(Registry& registry);
void add_einsum_layers(Registry& registry);
void add_quantize_layers(Registry& registry);
void add_storage_layers(Registry& registry);

}  // namespace dunnock
