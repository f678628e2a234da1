#include "layers/linear_cases.h"

namespace dunnock::test {
namespace {

using Ids = std::array<int, 3>;  // W, H, D

constexpr Ids kernel_ids{1, 11, 21}, dilation_ids{2, 12, 22}, stride_ids{3, 13, 23};
constexpr Ids begin_ids{4, 14, 24}, end_ids{15, 16, 17};

// A kernel with its dilations and strides, which it sets on a layer.
struct Kernel {
    Shape shape;
    std::array<int, 3> reach{}, stride{};

    Kernel(Draw& draw, LayerCase& layer, int dims, int max_stride = 3) {
        for (int axis = 0; axis < dims; ++axis) {
            const int size = draw.integer(1, dims == 3 ? 3 : 5), dilation = draw.pick({1, 1, 1, 2, 3});
            shape = shape.inserting(0, size);
            reach[axis] = dilation * (size - 1) + 1;
            stride[axis] = draw.integer(1, max_stride);
            layer.set(kernel_ids[axis], size).set(dilation_ids[axis], dilation).set(stride_ids[axis], stride[axis]);
        }
    }
    int taps() const { return static_cast<int>(shape.count()); }
};

// Sets the pads, and gives spatial extents that the kernel fits. `positions` receives the output's.
Shape padded_input(Draw& draw, LayerCase& layer, const Kernel& kernel, int same, Shape* positions = nullptr) {
    Shape extents;
    if (same != 0) layer.set(4, same);
    for (int axis = 0; axis < kernel.shape.rank(); ++axis) {
        const int begin = draw.integer(0, 3), end = draw.integer(0, 3);
        const int length = (same != 0 ? 1 : std::max(1, kernel.reach[axis] - begin - end)) + draw.integer(0, 7);
        if (same == 0) layer.set(begin_ids[axis], begin).set(end_ids[axis], end);
        extents = extents.inserting(0, length);
        if (positions != nullptr) {
            *positions = positions->inserting(0, (length + begin + end - kernel.reach[axis]) / kernel.stride[axis] + 1);
        }
    }
    return extents;
}

struct Channels {
    int groups, inputs, outputs;  // the last two in one group

    explicit Channels(Draw& draw) : groups(draw.pick({1, 1, 1, 2, 3, 20})) {
        inputs = groups == 20 ? 1 : draw.size();
        outputs = groups == 20 ? draw.pick({1, 1, 2}) : draw.size();
    }
    LayerCase layer(const std::string& stem, int dims) const {
        LayerCase layer(stem + (groups > 1 ? "DepthWise" : "") + (dims == 2 ? "" : format("{}D", dims)));
        return layer.set(0, groups * outputs).set(7, groups);
    }
    int weights(const Kernel& kernel) const { return groups * outputs * inputs * kernel.taps(); }
};

// Float weights, as stored ones or, under the flag at `dynamic_id`, as inputs.
void add_float_weights(Draw& draw, LayerCase& layer, const Channels& channels, const Kernel& kernel, int dynamic_id) {
    const bool bias = draw.chance(), transposed = dynamic_id == 28;
    const int outputs = channels.groups * channels.outputs;
    layer.append(draw.activation()).set(5, bias).set(6, channels.weights(kernel));
    if (kernel.shape.rank() < 3 && draw.chance(0.3F)) {
        const Shape shape = kernel.shape.inserting(0, transposed ? channels.outputs : channels.inputs);
        layer.set(dynamic_id, 1);
        layer.input(draw.input(shape.inserting(0, transposed ? channels.groups * channels.inputs : outputs), 0.3F));
        if (bias) layer.input(draw.input({outputs}));
        return;
    }
    layer.tagged(draw.weights(channels.weights(kernel), channels.inputs * kernel.taps()));
    if (bias) layer.raw(draw.mat({outputs}));
}

TEST(Convolution, BackendsAgree) {
    for_seeds(150, [](Draw& draw) {
        const int dims = draw.pick({1, 2, 2, 3});
        const Channels channels(draw);
        LayerCase layer = channels.layer("Convolution", dims);
        const Kernel kernel(draw, layer, dims);
        const Shape extents = padded_input(draw, layer, kernel, draw.pick({0, 0, 0, -233, -234}));
        layer.set(18, draw.pick({0.0F, 0.0F, -1.5F}));
        layer.input(draw.input(extents.inserting(0, std::int64_t{channels.groups} * channels.inputs)));
        add_float_weights(draw, layer, channels, kernel, 19);
        layer.expect_agreement();
    });
}

// Powers of two keep the arithmetic exact, so that int8 outputs have no rounding ties to differ on.
TEST(Convolution, BackendsAgreeInInt8) {
    for_seeds(80, [](Draw& draw) {
        const Channels channels(draw);
        LayerCase layer = channels.layer("Convolution", 2);
        const Kernel kernel(draw, layer, 2);
        const Shape extents = padded_input(draw, layer, kernel, draw.pick({0, 0, -233}));
        const Shape shape = extents.inserting(0, std::int64_t{channels.groups} * channels.inputs);
        layer.input(draw.chance() ? draw.input(shape, 2.5F) : draw.input(shape.as(DataType::int8), 127));
        const int term = draw.pick({1, 2, 101, 102}), count = channels.weights(kernel);
        const int outputs = channels.groups * channels.outputs;
        layer.set(5, 1).set(6, count).set(8, term).set(9, draw.integer(0, 1)).set(18, draw.pick({0.0F, -3.7F}));
        layer.tagged(draw.chance() ? draw.codes(count) : draw.weights(count, 16));
        layer.raw(draw.mat(Shape{outputs}.as(DataType::int8), -3, 3));
        std::vector<float> scales(channels.groups == 1 ? outputs : term % 100 == 1 ? channels.groups : 1);
        for (float& scale : scales) scale = draw.pick({128.0F, 256.0F, 512.0F});
        layer.floats(scales).floats({64});
        if (term > 100) layer.floats({16});
        layer.expect_agreement(1e-6F);
    });
}

TEST(Convolution, CorrelatesAndPads) {
    const auto with = [](const char* pads) {
        return LayerCase("Convolution1D", "0=1 1=2 5=1 6=2").append(pads).weights({1, 10}).floats({0.5F});
    };
    with("").input({3}, {1, 2, 3}).expect({1, 2}, {21.5F, 32.5F});
    with("4=-233").input({1, 3}, {1, 2, 3}).expect({1, 3}, {21.5F, 32.5F, 3.5F});
    with("4=-234 18=-1.0").input({1, 3}, {1, 2, 3}).expect({1, 3}, {9.5F, 21.5F, 32.5F});
    with("4=-233 15=0").input({1, 3}, {1, 2, 3}).expect({1, 2}, {21.5F, 32.5F});
    with("2=2 3=2 4=1").input({1, 3}, {1, 2, 3}).expect({1, 2}, {20.5F, 2.5F});
    with("3=1048576 4=1048576").input({1, 3}, {1, 2, 3}).expect({1, 3}, {0.5F, 21.5F, 0.5F});
}

TEST(Convolution, SameLowerSplitsTheDepthAsSameUpperDoes) {
    LayerCase("Convolution3D", "0=1 1=1 21=2 4=-234 6=2")
        .weights({1, 10})
        .input({1, 2, 1, 1}, {1, 2})
        .expect({1, 2, 1, 1}, {21, 2});
}

TEST(Convolution, TakesLowerRanks) {
    LayerCase("Convolution", "0=2 1=1 4=1 6=4").weights({1, 2, 3, 4}).input({2}, {1, 10}).expect({2}, {21, 43});
    LayerCase("Convolution", "0=1 1=1 6=2 8=1")
        .weights({1, 2}, DataType::int8)
        .floats({2})
        .floats({4})
        .input({2}, {1, 10})
        .expect({1}, {10.5F});
    LayerCase("Convolution", "0=1 1=1 4=1 6=1").weights({2}).input({2}, {1, 2}).expect({1, 1, 4}, {0, 2, 4, 0});
}

TEST(Convolution, GroupedWeightsMayBeCountedForASquareKernel) {
    LayerCase layer("ConvolutionDepthWise1D", "0=2 1=2 5=1 6=8 7=2");
    layer.weights({1, 2, 3, 4, 9, 9, 9, 9}).floats({0.5F, 0});
    LayerCase(layer).input({2, 2}, {1, 10, 1, 10}).expect({2, 1}, {21.5F, 43});
    LayerCase(layer).input({1, 2}, {1, 10}).expect_refusal({"expected 4", "has 1"});
}

TEST(Convolution, RequantisesAndTruncatesThePadValue) {
    LayerCase layer("Convolution", "0=1 1=2 11=1 4=1 14=0 15=0 6=2 8=101 18=2.9");
    layer.weights({0.26F, 1}).floats({10}).floats({2}).floats({5});
    // Weight codes 3 and 10; input codes 2 (the pad), 3 and 127.
    layer.input({1, 1, 2}, {1.25F, 100}).expect({1, 1, 2}, {9, 127});
}

TEST(Convolution, ExplainsMistakes) {
    Draw draw(1);
    const auto with = [&](const char* params, const Shape& shape) {
        return LayerCase("Convolution", "0=4 1=3 6=108").append(params).tagged(draw.mat({108})).input(draw.mat(shape));
    };
    with("", {17, 17, 3}).expect_refusal({"expected 3", "[17,17,3] has 17", "channels-last"});
    with("", {3, 2, 8}).expect_refusal({"height of 3", "has 2"});
    with("", {3, 2, 8, 8}).expect_refusal({"[channels,h,w]", "[3,2,8,8]"});
    with("3=0", {3, 8, 8}).expect_refusal({"stride", "is 0"});
    with("2=2000000000", {3, 8, 8}).expect_refusal({"dilation", "2000000000"});
    with("4=1000000", {3, 8, 8}).expect_refusal({"limit"});
    with("6=100", {3, 8, 8}).expect_refusal({"100", "4 outputs", "9 kernel cells"});
    with("9=3", {3, 8, 8}).expect_refusal({"activation type 3", "id 10"});
    LayerCase("ConvolutionDepthWise", "0=4 1=1 6=4 7=3")
        .input(draw.mat({3, 1, 1}))
        .expect_refusal({"4 outputs", "3 groups"});
    LayerCase("Convolution", "0=1 1=1 6=1").tagged(draw.codes(1)).input(draw.mat({1, 1, 1})).expect_refusal({"int8"});
}

TEST(Deconvolution, BackendsAgree) {
    for_seeds(200, [](Draw& draw) {
        const int dims = draw.pick({1, 2, 2, 3}), same = draw.pick({0, 0, 0, -233, -234});
        const Channels channels(draw);
        LayerCase layer = channels.layer("Deconvolution", dims);
        const Kernel kernel(draw, layer, dims, dims == 3 ? 2 : draw.pick({2, 2, 3, 7}));
        Shape shape{std::int64_t{channels.groups} * channels.inputs};
        if (same != 0) layer.set(4, same);
        for (int axis = 0; axis < dims; ++axis) {
            const int length = draw.integer(1, 5), extra = draw.pick({0, 0, 1, 3});
            const int full = (length - 1) * kernel.stride[axis] + kernel.reach[axis] + extra;
            shape = shape.inserting(1, length);
            layer.set(18 + axis, extra);
            const int begin = draw.integer(0, full - 1) / draw.pick({1, 4});
            if (same != 0) layer.set((dims == 3 ? 25 : 20) + axis, full - begin);
            if (same == 0) layer.set(begin_ids[axis], begin).set(end_ids[axis], draw.integer(0, full - 1 - begin) / 2);
        }
        layer.input(draw.input(shape));
        add_float_weights(draw, layer, channels, kernel, 28);
        layer.expect_agreement();
    });
}

TEST(Deconvolution, BackendsAgreeOnManyPhases) {
    for_seeds(8, [](Draw& draw) {
        const Channels channels(draw);
        const int stride = draw.integer(9, 11), kernel = stride + draw.integer(0, stride);
        const int count = channels.groups * channels.outputs * channels.inputs * kernel * kernel;
        LayerCase layer = channels.layer("Deconvolution", 2).append(draw.activation());
        layer.set(1, kernel).set(3, stride).set(4, draw.integer(0, 4)).set(5, 1).set(6, count);
        layer.tagged(draw.weights(count, channels.inputs)).raw(draw.mat({channels.groups, channels.outputs}));
        layer.input(draw.input({std::int64_t{channels.groups} * channels.inputs, 2, 3})).expect_agreement();
    });
}

TEST(Deconvolution, BackendsAgreeOnFewOutputsOfManyInputs) {
    for_seeds(30, [](Draw& draw) {
        const int inputs = draw.integer(40, 70), outputs = draw.integer(1, 3), kernel = draw.integer(2, 6);
        const int count = outputs * inputs * kernel * kernel;
        LayerCase layer("Deconvolution");
        layer.append(draw.activation()).set(0, outputs).set(1, kernel).set(3, draw.integer(1, 3));
        layer.set(4, draw.integer(0, 1)).set(5, 1).set(6, count).set(18, draw.integer(0, 4));
        layer.tagged(draw.weights(count, inputs)).raw(draw.mat({outputs}));
        layer.input(draw.input({inputs, draw.integer(2, 6), draw.integer(2, 20)})).expect_agreement();
    });
}

TEST(Deconvolution, ScattersAndCrops) {
    const auto with = [](const char* params) {
        LayerCase layer("Deconvolution1D", "0=1 1=3 5=1 6=3");
        return layer.append(params).weights({1, 2, 3}).floats({0.5F}).input({1, 2}, {1, 10});
    };
    with("3=2").expect({1, 5}, {1.5F, 2.5F, 13.5F, 20.5F, 30.5F});
    with("3=2 4=-233").expect({1, 5}, {1.5F, 2.5F, 13.5F, 20.5F, 30.5F});
    with("3=2 4=-233 20=4").expect({1, 4}, {1.5F, 2.5F, 13.5F, 20.5F});
    with("3=2 4=-234 20=4").expect({1, 4}, {2.5F, 13.5F, 20.5F, 30.5F});
    with("3=4 4=1 15=0 18=1").expect({1, 7}, {2.5F, 3.5F, 0.5F, 10.5F, 20.5F, 30.5F, 0.5F});
    with("2=2 3=2").expect({1, 7}, {1.5F, 0.5F, 12.5F, 0.5F, 23.5F, 0.5F, 30.5F});
    with("3=1000000 4=999999 15=0").expect({1, 4}, {0.5F, 10.5F, 20.5F, 30.5F});
    with("3=2 20=4").expect_refusal({"output size", "-233"});
    with("3=2 4=-233 20=6").expect_refusal({"6", "5 long"});
    with("4=2").expect_refusal({"leave nothing"});
    with("4=1 15=-1").expect_refusal({"negative"});
}

TEST(Deconvolution, DoesNotBuildWhatAHugeStrideCropsAway) {
    Draw draw(1);
    const TestModel model =
        TestModel::single("Deconvolution1D", "0=64 1=3 2=2 3=1000000 4=-233 20=8 6=192").tagged(draw.mat({192}));
    const Mat x = draw.mat({1, 3});
    Net net;
    model.load(net);
    Extractor extractor = net.create_extractor();
    check(extractor.input("in0", x));
    Forecast forecast;
    check(extractor.forecast(forecast));
    ASSERT_LT(forecast.bytes, 64 << 20);
    expect_backends_agree(model, {x});
}

TEST(DeformableConv2D, BackendsAgree) {
    for_seeds(40, [](Draw& draw) {
        LayerCase layer("DeformableConv2D", draw.activation());
        const Kernel kernel(draw, layer, 2);
        Shape positions;
        const int inputs = draw.size(), outputs = draw.size(), count = outputs * inputs * kernel.taps();
        layer.input(draw.input(padded_input(draw, layer, kernel, 0, &positions).inserting(0, inputs)));
        layer.input(draw.input(positions.inserting(0, std::int64_t{2} * kernel.taps()), 3));
        if (draw.chance()) layer.input(draw.input(positions.inserting(0, kernel.taps())));
        layer.set(0, outputs).set(5, 1).set(6, count).tagged(draw.weights(count, inputs * kernel.taps()));
        layer.raw(draw.mat({outputs})).expect_agreement();
    });
}

TEST(DeformableConv2D, TakesTheRowOffsetFirst) {
    const LayerCase layer =
        LayerCase("DeformableConv2D", "0=1 1=1 3=2 6=1").weights({2}).input({1, 2, 2}, {1, 2, 30, 40});
    LayerCase(layer).input({2, 1, 1}, {0.5F, 0}).expect({1, 1, 1}, {31});
    LayerCase(layer).input({2, 1, 1}, {0, 1.5F}).input({1, 1, 1}, {3}).expect({1, 1, 1}, {6});
    LayerCase(layer).input({2, 1, 1}, {NAN, 1e30F}).expect({1, 1, 1}, {0});
    LayerCase(layer).input({1, 1, 1}, {0}).expect_refusal({"offsets of [2,1,1]", "[1,1,1]"});
}

TEST(Unfold, BackendsAgree) {
    for_seeds(40, [](Draw& draw) {
        LayerCase layer("Unfold", "18=0.25");
        const Kernel kernel(draw, layer, 2);
        const Shape extents = padded_input(draw, layer, kernel, draw.pick({0, 0, -233, -234}));
        layer.input(draw.input(draw.chance(0.2F) ? extents : extents.inserting(0, draw.size()))).expect_agreement(0);
    });
}

TEST(Fold, BackendsAgree) {
    for_seeds(60, [](Draw& draw) {
        LayerCase layer("Fold");
        const Kernel kernel(draw, layer, 2, 5);
        Shape positions;
        const Shape extents = padded_input(draw, layer, kernel, 0, &positions);
        layer.set(20, extents[1]).set(21, extents[0]);
        layer.input(draw.input({std::int64_t{draw.size()} * kernel.taps(), positions.count()})).expect_agreement();
    });
}

TEST(Fold, SumsWhatUnfoldRepeats) {
    LayerCase("Unfold", "1=2 11=1 4=1 14=0 15=0 18=9.0").input({1, 1, 3}, {1, 2, 3}).expect({2, 3}, {9, 1, 2, 1, 2, 3});
    const LayerCase fold("Fold", "1=2 11=1 4=1 14=0 15=0 20=3 21=1");
    LayerCase(fold).input({2, 3}, {9, 1, 2, 1, 2, 3}).expect({1, 1, 3}, {2, 4, 3});
    LayerCase(fold).input({2, 2}, {1, 2, 3, 4}).expect_refusal({"rows of 3", "[2,2]"});
    LayerCase(fold).input({1, 3}, {1, 2, 3}).expect_refusal({"1 rows", "2 kernel cells"});
}

}  // namespace
}  // namespace dunnock::test
