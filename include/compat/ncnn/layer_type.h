#pragma once

#include "dunnock/layer_type.h"

namespace ncnn::LayerType {

using namespace dunnock::LayerType;

}  // namespace ncnn::LayerType
