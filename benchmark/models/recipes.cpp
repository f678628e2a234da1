#include "models/recipes.h"

#include <algorithm>
#include <cmath>

// The ids are those of each layer type's parameters.
namespace dunnock::bench {
namespace {

using Recipe = std::vector<Values>;

// A bias gives 40% of its layer's energy. It does not depend on the input, so a wrong estimate of one level fades in
// the following layers. With less, chains of Swish, which passes large values more readily than small ones, run away.
constexpr float bias_level = 0.632F, biased_gain = 0.775F;

Values bias(float level = bias_level) { return Values::noise(level); }

// Leaves room for values of five times the level.
Values activation_scale(float level) { return Values::exactly(127 / (5 * level)); }

// Weights that sum `fan_in` values of `level` to a level of `gain`, with the scales that go with their storage.
struct Matrix {
    Values weights, scales;

    Matrix(float fan_in, float level, float gain, int code_limit) {
        const float rms = gain / (std::sqrt(std::max(fan_in, 1.0F)) * level);
        weights = code_limit > 0 ? Values::codes(code_limit) : Values::noise(rms, DataType::float16);
        scales = Values::around(weights.rms() / rms);
    }
};

// Of Gemm and MultiHeadAttention, whose id 18 asks for int8 or, from 400, for packed codes of id / 100 bits.
Matrix projection(const ParamDict& params, float fan_in, float level) {
    const int term = params.get(18, 0);
    Matrix matrix(fan_in, level, biased_gain, term != 0 ? 127 : 0);
    if (term >= 400) {
        const float shrink = std::exp2(static_cast<float>(std::min(term / 100, 8) - 8));
        matrix.scales = {matrix.scales.low * shrink, matrix.scales.high * shrink};
    }
    return matrix;
}

float number(const ParamDict& params, int id, int fallback = 0) { return static_cast<float>(params.get(id, fallback)); }

Recipe statically_quantizable(float fan_in, bool biased, int code_limit, Levels levels) {
    const Matrix matrix(fan_in, levels.input, biased ? biased_gain : 1, code_limit);
    Recipe recipe{matrix.weights, matrix.scales, activation_scale(levels.input), activation_scale(levels.output)};
    if (biased) recipe.insert(recipe.begin() + 1, bias());
    return recipe;
}

Recipe convolution(const LayerLine& layer, Levels levels) {
    const ParamDict& params = layer.params;
    const int axes = layer.type.ends_with("1D") ? 1 : layer.type.ends_with("3D") ? 3 : 2;
    float fan_in = number(params, 6) / number(params, 0, 1);
    if (layer.type.starts_with("Deconvolution")) fan_in /= std::pow(number(params, 3, 1), static_cast<float>(axes));
    // As ncnn2table does, keep to 6 bits where an engine may use integer Winograd.
    const bool winograd = layer.type == "Convolution" && params.get(1, 0) == 3 && params.get(3, 1) == 1;
    const bool int8 = layer.type.starts_with("Convolution") && axes == 2 && params.flag(8);
    return statically_quantizable(fan_in, params.flag(5), int8 ? (winograd ? 31 : 127) : 0, levels);
}

Recipe gemm(const ParamDict& params, Levels levels) {
    const Matrix matrix = projection(params, number(params, 9), levels.input);
    const std::size_t constants = (params.flag(4) ? 1 : 0) + (params.flag(5) ? 1 : 0);
    Recipe recipe(constants, matrix.weights);
    if (params.flag(6) && params.get(10, 0) >= 0) recipe.push_back(bias());
    recipe.insert(recipe.end(), constants, matrix.scales);
    return recipe;
}

Recipe attention(const ParamDict& params, Levels levels) {
    const int width = params.get(0, 1);
    const Matrix matrices[] = {projection(params, number(params, 2) / static_cast<float>(width), levels.input),
                               projection(params, number(params, 3, width), levels.input),
                               projection(params, number(params, 4, width), levels.input),
                               projection(params, static_cast<float>(width), 1)};
    Recipe recipe;
    for (const Matrix& matrix : matrices) recipe.insert(recipe.end(), {matrix.weights, bias()});
    for (const Matrix& matrix : matrices) recipe.push_back(matrix.scales);
    return recipe;
}

Recipe recurrent(const LayerLine& layer, Levels levels) {
    const ParamDict& params = layer.params;
    const float outputs = number(params, 0),
                hidden = layer.type == "LSTM" ? number(params, 3, params.get(0, 0)) : outputs;
    const float gates = layer.type == "LSTM" ? 4 : layer.type == "GRU" ? 3 : 1;
    const float rows = (params.get(2, 0) == 2 ? 2 : 1) * gates * hidden;
    const int code_limit = params.flag(8) ? 127 : 0;
    const Matrix input(number(params, 1) / rows, levels.input, 1, code_limit), state(outputs, 1, 1, code_limit);
    Recipe recipe{input.weights, bias(), state.weights, input.scales, state.scales};
    if (hidden != outputs) recipe.insert(recipe.begin() + 3, Matrix(hidden, 1, 1, 0).weights);
    return recipe;
}

Values constant(const ParamDict& sizes, const LayerLine& user) {
    if (restores_level(user)) return Values::noise(1 / std::sqrt(std::max(number(sizes, 0), 1.0F)));
    // Scalars are most often those of x * clip(x + 3, 0, 6) / 6, which with others grows as a square and overflows.
    if (user.type == "BinaryOp" && sizes.get(0, 0) == 1 && sizes.get(1, 0) <= 1 && sizes.get(2, 0) <= 1) {
        constexpr int add = 0, divide = 3;
        if (user.params.get(0, add) == add) return Values::exactly(3);
        if (user.params.get(0, add) == divide) return Values::exactly(6);
    }
    return {};
}

bool is_convolution(const std::string& type) {
    return type.starts_with("Convolution") || type.starts_with("Deconvolution") || type == "DeformableConv2D";
}

}  // namespace

bool restores_level(const LayerLine& layer) {
    const auto others = {"InnerProduct", "Gemm",  "MatMul", "Einsum", "MultiHeadAttention",
                         "SDPA",         "Embed", "RNN",    "LSTM",   "GRU"};
    return is_convolution(layer.type) || layer.type.ends_with("Norm") ||
           std::find(others.begin(), others.end(), layer.type) != others.end();
}

std::vector<Values> recipe_for(const LayerLine& layer, Levels levels) {
    const std::string& type = layer.type;
    const ParamDict& params = layer.params;
    if (is_convolution(type)) return convolution(layer, levels);
    if (type == "InnerProduct") {
        const float fan_in = number(params, 2) / number(params, 0, 1);
        return statically_quantizable(fan_in, params.flag(1), params.flag(8) ? 127 : 0, levels);
    }
    if (type == "Embed") return statically_quantizable(1, params.flag(2), params.flag(18) ? 127 : 0, {});
    if (type == "Gemm") return gemm(params, levels);
    if (type == "MultiHeadAttention") return attention(params, levels);
    if (type == "RNN" || type == "LSTM" || type == "GRU") return recurrent(layer, levels);
    if (type == "BatchNorm") {
        const Values mean = bias(0.1F * levels.input), variance = Values::around(levels.input * levels.input);
        return {Values::around(biased_gain), mean, variance, bias()};
    }
    if (type.ends_with("Norm") || type == "Scale") return {Values(), bias(0.1F)};
    if (type == "Bias") return {bias(0.1F)};
    if (type == "PReLU") return {Values::around(0.1F)};
    if (type == "Quantize") return {activation_scale(levels.input)};
    return {};
}

std::vector<Values> source_values(const GraphFile& graph) {
    std::vector<const LayerLine*> users(graph.blobs.size());  // past any Split
    std::vector<Values> values(graph.blobs.size(), input_values);
    for (auto layer = graph.layers.rbegin(); layer != graph.layers.rend(); ++layer) {
        if (layer->outputs.empty()) continue;
        const int output = layer->outputs[0];
        for (const int blob : layer->inputs) users[blob] = layer->type == "Split" ? users[output] : &*layer;
        if (layer->type == "MemoryData" && users[output] != nullptr) {
            values[output] = constant(layer->params, *users[output]);
        }
    }
    return values;
}

}  // namespace dunnock::bench
