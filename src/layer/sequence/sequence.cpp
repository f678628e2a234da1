#include "layer/sequence/sequence.h"

namespace dunnock {

void add_sequence_layers(Registry& registry) {
    add_embed_layers(registry);
    add_recurrent_layers(registry);
    add_multi_head_attention_layers(registry);
    add_sdpa_layers(registry);
    add_rotary_embed_layers(registry);
}

}  // namespace dunnock
