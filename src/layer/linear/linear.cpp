#include "layer/linear/linear.h"

namespace dunnock {

void add_linear_layers(Registry& registry) {
    add_convolution_layers(registry);
    add_deconvolution_layers(registry);
    add_deformable_layers(registry);
    add_pooling_layers(registry);
    add_unfold_layers(registry);
    add_inner_product_layers(registry);
    add_gemm_layers(registry);
    add_matmul_layers(registry);
    add_einsum_layers(registry);
    add_quantize_layers(registry);
    add_storage_layers(registry);
}

}  // namespace dunnock
