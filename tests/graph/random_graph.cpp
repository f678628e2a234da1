#include "graph/random_graph.h"

#include <cmath>

namespace dunnock::test {

RandomGraph::RandomGraph(std::uint64_t seed, int layers, bool exact) : random_(seed), exact_(exact) {
    const int batch = random_.pick({1, 1, 1, 2, 3}), count = random_.integer(1, 2);
    Shape shape{random_.pick({1, 3, 4, 6, 16, 24, 36}), random_.integer(1, 18), random_.integer(1, 22)};
    for (int i = 0; i < count; ++i) {
        shape.batch = i == 0 || random_.chance() ? batch : 1;
        blobs.push_back(format("in{}", i));
        model.input(blobs.back());
        inputs.push_back(values(shape, exact ? 8 : 1));
        shapes_.push_back(shape);
    }
    for (int tries = 0; static_cast<int>(blobs.size()) < layers + count && tries < 20 * layers; ++tries) {
        const int x = pick_blob(), kind = random_.integer(0, 11);
        if (kind < 3) {
            add_convolution(x);
        } else if (kind < 6) {
            add_pointwise(x);
        } else if (kind < 10) {
            add_movement(x);
        } else if (!exact) {
            kind == 10 ? add_product(x) : add_statistic(x);
        }
    }
}

// Mostly the latest, which makes the chains that fuse.
int RandomGraph::pick_blob() {
    const int last = static_cast<int>(blobs.size()) - 1;
    return random_.chance(0.7F) ? last : random_.integer(0, last);
}

int RandomGraph::pick_like(const Shape& shape, int free_axis) {
    std::vector<int> alike;
    for (int blob = 0; const Shape& other : shapes_) {
        if (other.rank() == shape.rank() &&
            (free_axis < 0 ? other : other.with(free_axis, shape[free_axis])) == shape) {
            alike.push_back(blob);
        }
        ++blob;
    }
    return alike[random_.integer(0, static_cast<int>(alike.size()) - 1)];
}

Mat RandomGraph::values(const Shape& shape, float bound) {
    Mat mat = random_.mat(shape, -bound, bound);
    for (float& value : elements(mat)) value = exact_ ? std::round(value) : value;
    return mat;
}

bool RandomGraph::attempt(TestModel extended, const std::string& type, const std::vector<int>& in,
                          const std::string& params, int outputs) {
    std::vector<std::string> in_names, out_names;
    for (const int blob : in) in_names.push_back(blobs[blob]);
    for (int i = 0; i < outputs; ++i) out_names.push_back(format("b{}", blobs.size() + i));
    extended.layer(type, in_names, out_names, params);

    Net net;
    net.opt = reference();
    if (net.load_param_mem(extended.param().c_str()) != 0) return false;
    extended.load(net);
    Extractor extractor = net.create_extractor();
    for (std::size_t i = 0; i < inputs.size(); ++i) check(extractor.input(blobs[i].c_str(), inputs[i]));
    Forecast forecast;
    if (extractor.forecast(forecast) != 0) return false;
    const auto fresh = std::span(forecast.shapes).last(outputs);
    if (std::any_of(fresh.begin(), fresh.end(), [](const Mat& mat) { return mat.total() > 30000; })) return false;

    model = std::move(extended);
    blobs.insert(blobs.end(), out_names.begin(), out_names.end());
    std::transform(fresh.begin(), fresh.end(), std::back_inserter(shapes_), Shape::of);
    return true;
}

void RandomGraph::add_convolution(int x) {
    const Shape in = shapes_[x];
    if (in.rank() < 2 || in[0] > 150) return;
    const bool transposed = !exact_ && random_.chance(0.15F), int8_output = exact_ && random_.chance(0.4F);
    if (exact_ && in.rank() != 3) return;
    const int groups = random_.pick({1, 1, 1, in[0], in[0], in[0] % 2 == 0 ? 2 : 1});
    const int outputs = groups > 2 || random_.chance(0.3F) ? in[0] : groups * random_.pick({1, 2, 4, 8, 9, 16, 35});
    const int kernel = in.rank() == 4 ? random_.integer(1, 2) : random_.pick({1, 1, 3, 3, 2, 5});
    const int row = in[0] / groups * static_cast<int>(std::pow(kernel, in.rank() - 1));
    const std::string type = std::string(transposed ? "Deconvolution" : "Convolution") +
                             (groups > 1 ? "DepthWise" : "") +
                             (in.rank() == 2   ? "1D"
                              : in.rank() == 4 ? "3D"
                                               : "");
    const int stride = random_.pick({1, 1, 1, 2}), pad = random_.pick({kernel / 2, kernel / 2, 0});
    const std::string params =
        format("0={} 1={} 3={} 4={} 5=1 6={} 7={} 8={} 9={}", outputs, kernel, stride, pad, outputs * row, groups,
               exact_ ? (int8_output ? 101 : 1) : 0, random_.integer(0, 1));
    TestModel extended = model;
    const DataType storage = exact_ ? DataType::int8 : random_.pick({DataType::float32, DataType::float16});
    extended.tagged(values({outputs * row}, exact_ ? 4 : 1.7F / std::sqrt(static_cast<float>(row))), storage);
    extended.raw(values({outputs}, 1));
    if (exact_) {
        Mat scales = allocate({(groups > 1 ? groups : outputs) + (int8_output ? 2 : 1)});
        scales.fill(2.0F);
        extended.raw(scales);
    }
    attempt(extended, type, {x}, params);
}

void RandomGraph::add_product(int x) {
    const Shape in = shapes_[x];
    if (random_.chance(0.3F)) {
        if (in.rank() < 2 || !attempt(model, "MatMul", {x, pick_like(in, in.rank() - 2)}, "0=1")) return;
        attempt(model, "BinaryOp", {static_cast<int>(blobs.size()) - 1}, format("0=3 1=1 2={}", in[-1]));
        return;
    }
    const int outputs = random_.pick({1, 7, in[0], 40}), row = static_cast<int>(in.rank() == 2 ? in[1] : in.count());
    if (std::int64_t{outputs} * row > 100000) return;
    attempt(TestModel(model).fp16(values({outputs * row}, 1.7F / std::sqrt(static_cast<float>(row)))), "InnerProduct",
            {x}, format("0={} 2={}", outputs, outputs * row));
}

void RandomGraph::add_pointwise(int x) {
    const Shape in = shapes_[x];
    switch (random_.integer(0, exact_ ? 3 : 8)) {
        case 0: attempt(model, "ReLU", {x}, random_.pick({"", "0=0.5"})); break;
        case 1: attempt(model, "BinaryOp", {x, pick_like(in)}, format("0={}", random_.pick({0, 0, 1, 4, 7}))); break;
        case 2: attempt(model, "BinaryOp", {x, pick_blob()}, format("0={}", random_.pick({0, 1, 5}))); break;
        case 3:
            attempt(TestModel(model).raw(values({2 * in[0]}, 1.4F)), "Scale", {x}, format("0={} 1=1", in[0]));
            break;
        case 4: attempt(model, random_.pick({"Swish", "HardSwish", "TanH", "GELU", "Mish", "AbsVal"}), {x}, ""); break;
        case 5: attempt(TestModel(model).raw(values({in[0]}, 1)), "PReLU", {x}, format("0={}", in[0])); break;
        case 6: attempt(model, "Eltwise", {x, pick_like(in), pick_like(in)}, "0=1 -23301=3,0.5,1.0,-0.25"); break;
        case 7: attempt(model, "BinaryOp", {x}, format("0={} 1=1 2=0.75", random_.pick({0, 2, 7}))); break;
        default:
            const int gated = random_.chance() ? x : pick_like(in);
            if (!attempt(model, random_.pick({"Sigmoid", "HardSigmoid"}), {x}, "")) break;
            const int gate = static_cast<int>(blobs.size()) - 1;
            attempt(model, "BinaryOp", random_.chance() ? std::vector{gated, gate} : std::vector{gate, gated}, "0=2");
    }
}

void RandomGraph::add_movement(int x) {
    const Shape in = shapes_[x];
    const int axis = random_.chance(0.6F) ? 0 : random_.integer(0, in.rank() - 1), a = random_.integer(0, 2),
              b = random_.integer(0, 2);
    switch (random_.integer(0, 14)) {
        case 0:
        case 1: attempt(model, "Concat", {pick_like(in, axis), x}, format("0={}", axis)); break;
        case 2: attempt(model, "Concat", {x, pick_like(in, axis), pick_like(in, axis)}, format("0={}", axis)); break;
        case 3: attempt(model, "Slice", {x}, format("-23300=2,-233,-233 1={}", axis), 2); break;
        case 4: attempt(model, "Split", {x}, "", 2); break;
        case 5: attempt(model, "Permute", {x}, format("0={}", random_.integer(1, 5))); break;
        case 6: attempt(model, "ShuffleChannel", {x}, format("0={} 1={}", a + 2, b % 2)); break;
        case 7:
            attempt(model, "Padding", {x},
                    format("0={} 1={} 2={} 3=1 4={} 5={}", a, b, b, random_.pick({0, 0, 0, 1, 2}), a / 2));
            break;
        case 8: attempt(model, "Crop", {x}, format("-23309=1,{} -23310=1,{} -23311=1,{}", a, -b, axis)); break;
        case 9:
            attempt(model, "Reshape", {x},
                    random_.pick({"0=-1 1=2", "0=-1", "0=0 1=-1", "0=2 1=-1 2=3", "0=0 1=0 11=2 2=-1", "6=\"-1,0c\""}));
            break;
        case 10: attempt(model, random_.pick({"PixelShuffle", "Reorg"}), {x}, format("0=2 1={}", a % 2)); break;
        case 11: attempt(model, "Flip", {x}, format("-23300=1,{}", axis)); break;
        case 12: attempt(model, "Tile", {x}, format("0={} 1=2", axis)); break;
        case 13: attempt(model, "Interp", {x}, format("0={} 1=2.0 2=2.0", exact_ ? 1 : a + 1)); break;
        default: attempt(model, "Pooling", {x}, format("0={} 1={} 2={} 5=1", exact_ ? 0 : a % 2, a + 1, b + 1));
    }
}

void RandomGraph::add_statistic(int x) {
    const Shape in = shapes_[x];
    const int axis = random_.integer(0, in.rank() - 1);
    switch (random_.integer(0, 4)) {
        case 0: attempt(model, "Softmax", {x}, format("0={} 1=1", axis)); break;
        case 1: attempt(model, "Pooling", {x}, format("0={} 4=1", random_.integer(0, 1))); break;
        case 2: attempt(model, "InstanceNorm", {x}, format("0={} 1=0.1 2=0", in.c())); break;
        case 3:
            attempt(TestModel(model).raw(values({2 * in.w()}, 1)), "LayerNorm", {x}, format("0={} 1=0.1", in.w()));
            break;
        default:
            attempt(model, "Reduction", {x},
                    format("0={} 1=0 -23303=1,{} 4={} 5=1", random_.integer(3, 5), axis, random_.integer(0, 1)));
    }
}

}  // namespace dunnock::test
