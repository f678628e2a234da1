#include "quantize/layers.h"

#include <cmath>
#include <limits>

#include "core/convert.h"
#include "core/shape.h"
#include "model/layer_arrays.h"
#include "optimize/layer_kinds.h"
#include "quantize/codes.h"

namespace dunnock::tools {
namespace {

using edit::EditableLayer;
using edit::is_convolution;
using edit::Storage;

// One of a layer's arrays that is stored as codes.
struct Matrix {
    int array;
    int rows;
    int scales;           // in int8
    bool turned = false;  // stored with its rows as columns
};

int gates_of(const EditableLayer& layer) {
    return layer.type == "RNN" ? 1 : layer.type == "GRU" ? 3 : layer.type == "LSTM" ? 4 : 0;
}

// The parameter that says how the layer is quantised.
int term_id(const EditableLayer& layer) {
    return scheme_of(layer) == Scheme::calibrated || gates_of(layer) != 0 ? 8 : 18;
}

std::vector<Matrix> matrices_of(const EditableLayer& layer) {
    const auto get = [&](int id, int fallback = 0) { return layer.params.get(id, fallback); };
    const int outputs = get(0);
    if (layer.type == "ConvolutionDepthWise") return {{0, outputs, get(7, 1)}};
    if (layer.type == "Embed") return {{0, get(1), 1}};
    if (layer.type == "MultiHeadAttention") {
        return {{0, outputs, outputs}, {2, outputs, outputs}, {4, outputs, outputs}, {6, get(2) / outputs, 1}};
    }
    if (const int gates = gates_of(layer); gates != 0) {
        const int rows = (get(2) == 2 ? 2 : 1) * gates * (layer.type == "LSTM" ? get(3, outputs) : outputs);
        return {{0, rows, rows}, {2, rows, rows}};
    }
    if (layer.type != "Gemm") return {{0, outputs, outputs}};
    std::vector<Matrix> constants;
    if (get(4) != 0) constants.push_back({0, get(7), get(7), get(2) != 0});
    if (get(5) != 0) constants.push_back({static_cast<int>(constants.size()), get(8), 1, get(3) == 0});
    return constants;
}

// In float32, row by row.
Mat values_of(const EditableLayer& layer, const Matrix& matrix) {
    Mat stored = converted(layer.arrays[matrix.array].values);
    require(std::isfinite(peak_of(elements(stored))), "{} has a weight that is infinite or NaN", edit::describe(layer));
    if (!matrix.turned) return stored;
    const std::size_t rows = matrix.rows, width = stored.total() / rows;
    Mat values = allocate(Shape::of(stored));
    constexpr std::size_t strip = 16;  // rows, which fill a cache line of the source
    for (std::size_t first = 0; first < rows; first += strip) {
        for (std::size_t k = 0; k < width; ++k) {
            for (std::size_t row = first; row < std::min(rows, first + strip); ++row) {
                values[row * width + k] = stored[k * rows + row];
            }
        }
    }
    return values;
}

void store_codes(EditableLayer& layer, const Matrix& matrix, Storage storage, std::span<const std::int8_t> codes,
                 std::span<const float> scales) {
    Mat bytes = allocate(Shape{std::ssize(codes)}.as(DataType::int8));
    std::ranges::copy(codes, elements<std::int8_t>(bytes).begin());
    layer.arrays[matrix.array] = {storage, bytes};
    layer.arrays.push_back({Storage::raw, mat_of(scales)});
}

// After its constants were stored row by row.
void set_orientation(EditableLayer& layer) {
    if (layer.type != "Gemm") return;
    if (layer.params.get(4, 0) != 0) layer.params.set(2, 0);
    if (layer.params.get(5, 0) != 0) layer.params.set(3, 1);
}

bool suits_winograd(const EditableLayer& layer) {
    const auto both = [&](int id, int wanted) {
        return layer.params.get(id, 1) == wanted && layer.params.get(id + 10, wanted) == wanted;
    };
    return is_convolution(layer) && both(1, 3) && both(2, 1) && both(3, 1);
}

// ncnn's int8 Winograd holds 576 times each sum in 32 bits, which is why its own tools stop such filters at code 31.
// A filter may go above that, as far as no input can overflow it.
float winograd_scale(std::span<const float> filter, float peak) {
    constexpr double budget = std::numeric_limits<std::int32_t>::max() / (576.0 * 127);
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::size_t i = 0; i < filter.size(); ++i) sum += std::abs(filter[i]);
    const auto safe = static_cast<float>((budget - 0.5 * static_cast<double>(filter.size())) / sum);
    return std::clamp(safe, 31 / peak, 127 / peak);
}

}  // namespace

Scheme scheme_of(const EditableLayer& layer) {
    if (layer.arrays.empty()) return Scheme::none;
    if (is_convolution(layer) || layer.type == "InnerProduct") return Scheme::calibrated;
    if (layer.type == "Embed") return Scheme::lookup;
    if (layer.type == "Gemm") return matrices_of(layer).empty() ? Scheme::none : Scheme::dynamic;
    return gates_of(layer) != 0 || layer.type == "MultiHeadAttention" ? Scheme::dynamic : Scheme::none;
}

bool is_quantized(const EditableLayer& layer) {
    return scheme_of(layer) != Scheme::none && layer.params.get(term_id(layer), 0) != 0;
}

std::vector<std::vector<float>> weight_peaks(const EditableLayer& layer) {
    std::vector<std::vector<float>> peaks;
    for (const Matrix& matrix : matrices_of(layer)) {
        const Mat values = values_of(layer, matrix);
        const std::size_t run = values.total() / matrix.scales;
        std::vector<float>& list = peaks.emplace_back(matrix.scales);
        for (std::size_t i = 0; i < list.size(); ++i) list[i] = peak_of(elements(values).subspan(i * run, run));
    }
    return peaks;
}

std::vector<std::vector<float>> weight_scales(const EditableLayer& layer) {
    std::vector<std::vector<float>> scales = weight_peaks(layer);
    const Mat filters = suits_winograd(layer) ? converted(layer.arrays[0].values) : Mat();
    const auto outputs = static_cast<std::size_t>(layer.params.get(0, 0));
    for (std::vector<float>& list : scales) {
        for (std::size_t i = 0; i < list.size(); ++i) {
            const float peak = list[i];
            list[i] = peak < kNegligible ? 1 : 127 / peak;
            if (filters.empty() || peak < kNegligible) continue;
            // The filters of a group share a scale.
            const std::size_t length = filters.total() / outputs, shared = outputs / list.size();
            for (std::size_t output = i * shared; output < (i + 1) * shared; ++output) {
                list[i] = std::min(list[i], winograd_scale(elements(filters).subspan(output * length, length), peak));
            }
        }
    }
    return scales;
}

std::string int8_obstacle(const EditableLayer& layer) {
    if (!is_convolution(layer)) return "";
    if (layer.params.get(18, 0.0F) != 0) return "it pads with a value other than 0";
    const bool packs_groups = layer.type != "Convolution" && layer.params.get(0, 0) / layer.params.get(7, 1) % 8 == 0;
    return packs_groups ? "ncnn gives wrong int8 results for groups of 8, 16, ... outputs" : "";
}

std::string block_obstacle(const EditableLayer& layer) {
    if (layer.type == "MultiHeadAttention") return "";
    if (layer.type != "Gemm") return "only Gemm and MultiHeadAttention have block weights";
    for (const int id : {2, 4, 11, 12, 14}) {
        if (layer.params.get(id, 0) != 0) return format("a Gemm with block weights cannot have parameter {}", id);
    }
    return layer.params.get(13, 0) > 1 ? "a Gemm with block weights gives only float32" : "";
}

void store_int8(EditableLayer& layer, const Scales& scales) {
    for (std::size_t index = 0; const Matrix& matrix : matrices_of(layer)) {
        const std::vector<float>& list = scales.weights[index++];
        const Mat values = values_of(layer, matrix);
        store_codes(layer, matrix, Storage::tagged, int8_codes(elements(values), list), list);
    }
    if (scheme_of(layer) == Scheme::calibrated) layer.arrays.push_back({Storage::raw, mat_of({&scales.input, 1})});
    set_orientation(layer);
    layer.params.set(term_id(layer), layer.type == "ConvolutionDepthWise" ? 1 : 2);
}

void store_blocks(EditableLayer& layer, int bits, int block) {
    for (const Matrix& matrix : matrices_of(layer)) {
        const Mat values = values_of(layer, matrix);
        const Blocks blocks = block_codes(elements(values), matrix.rows, bits, block);
        store_codes(layer, matrix, Storage::packed, blocks.bytes, blocks.scales);
    }
    set_orientation(layer);
    layer.params.set(18, 100 * bits + block / 64);
}

void hand_codes_on(edit::EditableModel& model, const std::vector<std::string>& keep) {
    // For each blob, the scale that all its readers take: 0 while it has none, and NaN when they need floats.
    std::vector<float> wanted(model.blobs.size());
    for (std::size_t blob = 0; blob < wanted.size(); ++blob) {
        if (std::ranges::count(keep, model.blobs[blob]) != 0) wanted[blob] = NAN;
    }
    const auto want = [&](int blob, float scale) {
        wanted[blob] = scale != 0 && (wanted[blob] == 0 || wanted[blob] == scale) ? scale : NAN;
    };
    for (auto layer = model.layers.rbegin(); layer != model.layers.rend(); ++layer) {
        if (is_convolution(*layer) && is_quantized(*layer)) {
            want(layer->inputs[0], layer->arrays.back().values[0]);
            if (const float scale = wanted[layer->outputs[0]]; scale > 0) {
                layer->arrays.push_back({Storage::raw, mat_of({&scale, 1})});
                layer->params.set(8, layer->params.get(8, 0) + 100);
            }
        } else if (layer->type == "Split") {
            for (const int blob : layer->outputs) want(layer->inputs[0], wanted[blob]);
        } else {
            for (const int blob : layer->inputs) want(blob, NAN);
        }
    }
}

}  // namespace dunnock::tools
