#include "optimize/facts.h"

#include <algorithm>

#include "optimize/layer_kinds.h"

namespace dunnock::edit {
namespace {

bool keeps_shape(const EditableLayer& layer) {
    return is_one_of(layer,
                     {"AbsVal",    "BatchNorm",   "Bias",      "Clip",         "Dropout",   "ELU",  "Eltwise", "GELU",
                      "GroupNorm", "HardSigmoid", "HardSwish", "InstanceNorm", "LayerNorm", "Mish", "PReLU",   "ReLU",
                      "Scale",     "Sigmoid",     "Softmax",   "Split",        "Swish",     "TanH", "UnaryOp"}) ||
           (is_understood(layer) && (layer.type == "Noop" || is_scalar_op(layer)));
}

bool keeps_plane(const SpelledParams& conv) {
    const int kernel = conv.get(1, 0), dilation = conv.get(2, 1), stride = conv.get(3, 1);
    const int left = conv.get(4, 0), top = conv.get(14, left);
    const auto keeps = [](std::int64_t k, std::int64_t d, std::int64_t begin, std::int64_t end) {
        return begin >= 0 && end >= 0 && begin + end == d * (k - 1);
    };
    return stride == 1 && conv.get(13, stride) == 1 && keeps(kernel, dilation, left, conv.get(15, left)) &&
           keeps(conv.get(11, kernel), conv.get(12, dilation), top, conv.get(16, top));
}

Facts with_rank(Facts facts, int rank, int channels = 0) {
    facts.least_rank = facts.most_rank = rank;
    if (channels != 0) facts.channels = channels;
    return facts;
}

Facts of_convolution(const SpelledParams& params, bool grouped, const Facts& in, const Facts& fresh) {
    Facts out = with_rank(fresh, 3, params.get(0, 0));
    if (in.has_rank(3) && keeps_plane(params)) out.plane = in.plane;
    // A 1x1 Convolution of a vector gives a vector.
    if (!grouped && params.get(1, 0) == 1 && params.get(11, 1) == 1 && in.least_rank == 1) {
        out.least_rank = 1;
        if (in.has_rank(1)) out.most_rank = 1;
    }
    return out;
}

Facts of_broadcast(const Facts& a, const Facts& b, Facts fresh) {
    if (a == b) return a;
    fresh.least_rank = std::max(a.least_rank, b.least_rank);
    fresh.most_rank = std::max(a.most_rank, b.most_rank);
    if (a.channels == b.channels) fresh.channels = a.channels;
    return fresh;
}

// `fresh` is what holds of any blob.
Facts of_output(const EditableLayer& layer, const std::vector<Facts>& facts, const Facts& fresh, bool trust_inputs) {
    if (keeps_shape(layer)) return facts[layer.inputs[0]];
    if (is_one_of(layer, {"Crop", "Interp", "Padding", "Permute", "PixelShuffle", "ShuffleChannel", "Slice"})) {
        return facts[layer.inputs[0]].has_rank(3) ? with_rank(fresh, 3) : fresh;
    }
    if (!is_understood(layer)) return fresh;
    const SpelledParams& params = layer.params;
    if (layer.type == "Input") {
        const int rank = spelled_shape(layer).rank;
        return trust_inputs && rank > 0 ? with_rank(fresh, rank) : fresh;
    }
    if (is_one_of(layer, {"MemoryData", "Reshape"})) {
        const SpelledShape shape = spelled_shape(layer);
        const bool certain = shape.rank > 0 && !params.has(6) && !params.has(12) && !params.has(13);
        return certain ? with_rank(fresh, shape.rank, std::max(shape.first, 0)) : fresh;
    }
    const Facts& in = facts[layer.inputs[0]];
    if (is_tensor_op(layer)) return of_broadcast(in, facts[layer.inputs[1]], fresh);
    if (is_convolution(layer)) return of_convolution(params, layer.type != "Convolution", in, fresh);
    if (is_deconvolution(layer)) return with_rank(fresh, 3, params.get(0, 0));
    if (layer.type == "Flatten") return in.has_rank(1) ? in : with_rank(fresh, 1);
    if (layer.type == "InnerProduct") {
        const bool may_be_matrix = in.least_rank <= 2 && in.most_rank >= 2;
        return may_be_matrix ? Facts{1, 2, fresh.channels, fresh.plane} : with_rank(fresh, 1, params.get(0, 0));
    }
    if (layer.type == "Pooling")
        return with_rank(fresh, params.get(4, 0) != 0 ? 1 : 3, in.has_rank(3) ? in.channels : 0);
    if (layer.type == "Concat") {
        return {in.least_rank, in.most_rank, fresh.channels, params.get(0, 0) == 0 ? in.plane : fresh.plane};
    }
    return fresh;
}

}  // namespace

std::vector<Facts> find_facts(const EditableModel& model, bool trust_inputs) {
    std::vector<Facts> facts(model.blobs.size());
    for (int blob = 0; blob < std::ssize(facts); ++blob) facts[blob].channels = facts[blob].plane = -1 - blob;
    for (const EditableLayer& layer : model.layers) {
        if (layer.outputs.size() != 1 && !is_one_of(layer, {"Slice", "Split"})) continue;
        for (const int blob : layer.outputs) facts[blob] = of_output(layer, facts, facts[blob], trust_inputs);
    }
    return facts;
}

}  // namespace dunnock::edit
