#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <variant>
#include <vector>

#include "core/filter.h"
#include "graph/elementwise.h"

// What a back end implements. Each comment gives a node's inputs and outputs, which are Views: N is the batch.
// Strides are free and elements are float32, except where stated. An input never overlaps an output.
namespace dunnock::graph {

// One spatial axis of a convolution: output o, tap t reads input o * stride + t * dilation - pad.
struct Window {
    int kernel = 1, stride = 1, dilation = 1;
    int pad = 0;  // may be negative
    int outputs = 1;

    std::int64_t input(std::int64_t output, std::int64_t tap) const { return output * stride + tap * dilation - pad; }
    bool reads_outside(int length) const { return pad > 0 || input(outputs - 1, kernel - 1) >= length; }
};

// [N,D,H,W,C] to [N,D',H',W',O]: sum * scale[o] + bias[o], then the node's chain.
// The output's channels have stride 1, and so have the input's when the filter is depthwise or C is above 4.
// With an int8 filter the sum is exact, over an int8 input as it is or over Q(x * input_scale).
struct Conv {
    FilterPtr filter;
    std::array<Window, 3> windows{};  // D, H, W
    Mat scale, bias;                  // float32 [O], or empty
    float pad_value = 0;              // read outside the input; an int8 filter sees it as a code
    float input_scale = 1;
};

// [...,M,K] and [...,K,N] to [...,M,N], then the chain. Leading extents are equal. The output's rows have stride 1.
struct MatMul {};

// [N,D,H,W,C] to [N,D',H',W',C], channels with stride 1. A max starts from -FLT_MAX.
struct Pool {
    PoolKind kind;
    std::array<std::vector<PoolSpan>, 3> spans;
};

// The chain applied to input 0. Inputs and output have equal extents and any types; arithmetic is in float32.
struct Map {};

// What combines the partial results of a reduction.
constexpr ReduceKind second_stage(ReduceKind kind) {
    if (kind == ReduceKind::sum_abs || kind == ReduceKind::sum_squares) return ReduceKind::sum;
    return kind == ReduceKind::max_abs ? ReduceKind::max : kind;
}

// Reduces `axis` to one element and multiplies by `scale`. A max starts from -FLT_MAX and a min from FLT_MAX.
// A second input, with the output's extents, is first subtracted from each element.
struct Reduce {
    ReduceKind kind;
    int axis;
    float scale = 1;
    bool exponentiates = false;  // a sum, of e^element. Only a back end that runs `fuse_exponential_sums` meets it.
};

// Along the last axis, which has stride 1: (x - mean) / sqrt(variance + epsilon), or when not centred
// x / sqrt(mean of squares + epsilon). Then the chain.
struct Norm {
    bool centred;
    float epsilon;
};

struct Softmax {
    int axis;
};

// The inclusive running sum along `axis`.
struct Scan {
    int axis;
};

// Input i to output i, bit for bit, for any type. Each pair has equal extents; the outputs do not overlap.
struct Copy {};

// Table [N,V,D] of any type and int32 indices [N,T], clamped to the table, to [N,T,D]. Rows have stride 1.
struct Gather {};

// Output o is the sum over t < taps of weights[o * taps + t] * input[sources[o * taps + t]]. One tap has weight 1.
struct ResizeAxis {
    int taps = 1;
    std::vector<int> sources;
    std::vector<float> weights;

    int outputs() const { return static_cast<int>(sources.size()) / taps; }
};

// [N,H,W,C] to [N,H',W',C], channels with stride 1. Both axes have the same number of taps, or the rows have one.
struct Resize {
    ResizeAxis rows, columns;
};

// Keys' cubic with A = -0.75: the weights of the four inputs around a position `t` past the second.
constexpr std::array<float, 4> cubic_weights(float t) {
    constexpr float a = -0.75F;
    const auto near = [](float u) { return ((a + 2) * u - (a + 3)) * u * u + 1; };
    const float u = 1 + t, first = a * (((u - 5) * u + 8) * u - 4);
    return {first, near(t), near(1 - t), 1 - first - near(t) - near(1 - t)};
}

enum class SampleKind { linear, nearest, cubic };
enum class SampleBorder { zeros, clamp, reflect_at_centres, reflect_at_edges };

// Where a position on an axis of `length` pixels reads. A reflection repeats.
inline float inside_border(SampleBorder border, float p, float length) {
    const auto fold = [](float v, float most) {
        return most == 0 ? 0 : most - std::abs(std::fmod(std::abs(v), 2 * most) - most);
    };
    switch (border) {
        case SampleBorder::zeros: return p;
        case SampleBorder::clamp: return std::clamp(p, 0.0F, length - 1);
        case SampleBorder::reflect_at_centres: return fold(p, length - 1);
        case SampleBorder::reflect_at_edges: return std::clamp(fold(p + 0.5F, length) - 0.5F, 0.0F, length - 1);
    }
    return p;
}

// Image [N,D,H,W,C] at positions [N,D',H',W',2 or 3] (x, y, z) to [N,D',H',W',C], channels with stride 1.
// The rules are GridSample's; a position that is not finite reads as outside. Cubic sampling has two coordinates.
struct Sample {
    SampleKind kind;
    SampleBorder border;
    // A coordinate g is at pixel (g + origin) * span + shift.
    float origin = 0, shift = 0;
    std::array<float, 3> spans{1, 1, 1};
};

enum class Cell { rnn, lstm, gru };

// One direction of a recurrent layer, with ncnn's gate order. Inputs: the gates' input-side sums with their biases
// [N,T,gates * H], the first state [N,O] and, for an LSTM, the first cell [N,H]. Outputs: every state [N,T,O] and, for
// an LSTM, the last cell [N,H]. The last axis of each has stride 1.
struct Recurrent {
    Cell cell;
    FilterPtr hidden;      // [gates * H, O]; when int8, the state is quantised at each step with its own scale
    Mat hidden_scale;      // multiplies each int8 sum, [gates * H]
    Mat new_gate_bias;     // GRU: added on the hidden side, [H]
    FilterPtr projection;  // LSTM: [O, H], or null
};

// softmax(queries x keys * scale + mask) x values. Inputs: [...,M,D], [...,D,N], [...,N,E] and perhaps the mask
// [...,M,N]. The output is [...,M,E], with rows of stride 1. Only a back end that runs `fuse_attention` meets it.
struct Attention {
    float scale = 1;
};

using Primitive = std::variant<Conv, MatMul, Pool, Map, Reduce, Norm, Softmax, Scan, Copy, Gather, Resize, Sample,
                               Recurrent, Attention>;

}  // namespace dunnock::graph
