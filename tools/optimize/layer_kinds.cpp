#include "optimize/layer_kinds.h"

#include <algorithm>
#include <map>

#include "model/spelling.h"

namespace dunnock::edit {
namespace {

// The ids of a type that are not single ints.
struct Signature {
    std::vector<int> floats, arrays;
};

const Signature* signature_of(const std::string& type) {
    static const Signature ints, one_float{{0}, {}}, two_floats{{0, 1}, {}}, convolution{{10, 18}, {10}},
        activated{{10}, {10}};
    static const std::map<std::string_view, Signature> signatures{
        {"BatchNorm", {{1}, {}}},
        {"Bias", ints},
        {"BinaryOp", {{2}, {}}},
        {"Clip", two_floats},
        {"Concat", ints},
        {"Convolution", convolution},
        {"ConvolutionDepthWise", convolution},
        {"Deconvolution", activated},
        {"DeconvolutionDepthWise", activated},
        {"Dropout", one_float},
        {"Flatten", ints},
        {"HardSwish", two_floats},
        {"InnerProduct", activated},
        {"Input", ints},
        {"MemoryData", ints},
        {"Mish", ints},
        {"Noop", ints},
        {"PReLU", ints},
        {"Pooling", ints},
        {"ReLU", one_float},
        {"Reduction", {{2}, {3}}},
        {"Reshape", ints},
        {"Scale", ints},
        {"Sigmoid", ints},
        {"Split", ints},
    };
    const auto found = signatures.find(type);
    return found == signatures.end() ? nullptr : &found->second;
}

bool is_plain_float(std::string_view item) {
    if (const std::optional<int> whole = parse_int(item)) return *whole == 0;
    if (item.find_first_not_of("+-.0123456789eE") != std::string_view::npos) return false;
    // ncnn gathers the digits on each side of the point in 32 bits.
    for (std::size_t digits = 0; const char c : item) {
        digits = c >= '0' && c <= '9' ? digits + 1 : 0;
        if (digits > 9) return false;
    }
    return parse_real(item).has_value();
}

bool is_plain(const Spelling& param, const Signature& signature) {
    if (param.id() == shape_hints_id) return true;
    const auto among = [&](const std::vector<int>& ids) { return std::count(ids.begin(), ids.end(), param.id()) > 0; };
    const std::vector<std::string_view> items = items_of(param);
    return is_array(param) == among(signature.arrays) && std::all_of(items.begin(), items.end(), [&](auto item) {
               return among(signature.floats) ? is_plain_float(item) : parse_int(item).has_value();
           });
}

}  // namespace

bool is_one_of(const EditableLayer& layer, std::initializer_list<std::string_view> types) {
    return std::find(types.begin(), types.end(), layer.type) != types.end();
}

bool is_convolution(const EditableLayer& layer) { return is_one_of(layer, {"Convolution", "ConvolutionDepthWise"}); }

bool is_deconvolution(const EditableLayer& layer) {
    return is_one_of(layer, {"Deconvolution", "DeconvolutionDepthWise"});
}

bool is_scalar_op(const EditableLayer& layer) { return layer.type == "BinaryOp" && layer.params.get(1, 0) != 0; }

bool is_tensor_op(const EditableLayer& layer) { return layer.type == "BinaryOp" && layer.params.get(1, 0) == 0; }

bool is_understood(const EditableLayer& layer) {
    const Signature* signature = signature_of(layer.type);
    if (signature == nullptr) return false;
    const std::size_t inputs = is_one_of(layer, {"Input", "MemoryData"}) ? 0 : is_tensor_op(layer) ? 2 : 1;
    const std::vector<Spelling>& params = layer.params.spellings();
    return (layer.inputs.size() == inputs || layer.type == "Concat") &&
           (layer.outputs.size() == 1 || layer.type == "Split") &&
           std::all_of(params.begin(), params.end(),
                       [&](const Spelling& param) { return is_plain(param, *signature); });
}

SpelledShape spelled_shape(const EditableLayer& layer) {
    const int absent = layer.type == "Reshape" ? -233 : 0;
    const auto extent = [&](int id) { return layer.params.get(id, absent); };
    if (extent(0) == absent) return {0, 0};
    if (extent(1) == absent)
        return extent(2) == absent && extent(11) == absent ? SpelledShape{1, extent(0)} : SpelledShape{};
    if (extent(2) == absent) return extent(11) == absent ? SpelledShape{2, extent(1)} : SpelledShape{};
    return {extent(11) == absent ? 3 : 4, extent(2)};
}

}  // namespace dunnock::edit
