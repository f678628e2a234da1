#pragma once

#include "layer/registry.h"

namespace dunnock {

void add_embed_layers(Registry& registry);
void add_recurrent_layers(Registry& registry);
void add_multi_head_attention_layers(Registry& registry);
void add_sdpa_layers(Registry& registry);
void add_rotary_embed_layers(Registry& registry);

}  // namespace dunnock
