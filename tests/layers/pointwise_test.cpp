#include <cmath>

#include "layers/tensor_cases.h"

namespace dunnock::test {
namespace {

double sigmoid(double x) { return 0.5 + 0.5 * std::tanh(x / 2); }
double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

void expect_formula(const char* line, const std::vector<float>& points, double (*formula)(double)) {
    std::vector<float> want(points.size());
    std::transform(points.begin(), points.end(), want.begin(), formula);
    expect_result(line, {vec(points)}, vec(want));
}

TEST(Activations, FollowTheirFormulasFarFromZeroToo) {
    constexpr std::pair<const char*, double (*)(double)> formulas[] = {
        {"AbsVal", [](double x) { return std::abs(x); }},
        {"BNLL", softplus},
        {"CELU 0=2", [](double x) { return x < 0 ? 2 * std::expm1(x / 2) : x; }},
        {"Clip 0=1 1=-1", [](double) { return -1.0; }},
        {"Clip 0=-2", [](double x) { return std::max(x, -2.0); }},
        {"Dropout 0=0.25", [](double x) { return x / 4; }},
        {"ELU", [](double x) { return x < 0 ? 0.1 * std::expm1(x) : x; }},
        {"ELU 0=0.5 1=1.25", [](double x) { return 1.25 * (x < 0 ? 0.5 * std::expm1(x) : x); }},
        {"Erf", [](double x) { return std::erf(x); }},
        {"GELU", [](double x) { return x / 2 * std::erfc(-x / std::sqrt(2)); }},
        {"GELU 0=1", [](double x) { return x / 2 * (1 + std::tanh(0.79788452 * (x + 0.044715 * x * x * x))); }},
        {"HardSigmoid", [](double x) { return std::clamp(x / 5 + 0.5, 0.0, 1.0); }},
        {"HardSwish 0=0.25", [](double x) { return x * std::clamp(x / 4 + 0.5, 0.0, 1.0); }},
        {"Mish", [](double x) { return x * std::tanh(softplus(x)); }},
        {"ReLU", [](double x) { return std::max(x, 0.0); }},
        {"ReLU 0=1.5", [](double x) { return x < 0 ? 1.5 * x : x; }},
        {"SELU", [](double x) { return 1.050700987 * (x < 0 ? 1.67326324 * std::expm1(x) : x); }},
        {"Shrink 0=0.25", [](double x) { return std::abs(x) > 0.5 ? x - std::copysign(0.25, x) : 0; }},
        {"Sigmoid", sigmoid},
        {"Softplus", softplus},
        {"Softsign", [](double x) { return x / (1 + std::abs(x)); }},
        {"F.softsign", [](double x) { return x / (1 + std::abs(x)); }},
        {"Swish", [](double x) { return x * sigmoid(x); }},
        {"Swish 0=1.702", [](double x) { return x * sigmoid(1.702 * x); }},
        {"TanH", [](double x) { return std::tanh(x); }},
        {"nn.Tanhshrink", [](double x) { return x - std::tanh(x); }},
        {"Threshold 0=1", [](double x) { return x > 1 ? 1.0 : 0.0; }},
        {"torch.logical_not", [](double x) { return x == 0 ? 1.0 : 0.0; }},
        {"torch.positive", [](double x) { return x; }},
    };
    for (const auto& [line, formula] : formulas) {
        expect_formula(line, {-1e4F, -100, -45, -3, -1, -0.5F, -0.01F, 0, 0.3F, 1, 2.5F, 45, 100, 1e4F}, formula);
    }
}

TEST(Activations, ScaleAndShiftComeFirst) {
    expect_result("Exp 0=2 1=3 2=1", {vec({-1, 0, 1})}, vec({0.25F, 2, 16}));
    expect_result("Log 0=10 1=9 2=1", {vec({0, 1, 11})}, vec({0, 1, 2}));
    expect_result("Power 0=3 1=2 2=-1", {vec({-1, 0.5F, 2})}, vec({-27, 0, 27}));
    expect_result("torch.lgamma", {vec({1, 4})}, vec({0, std::log(6.0F)}));
}

TEST(Activations, AgreeOnEveryUnaryOp) {
    int code = 0;
    expect_cases_agree(56, [&](Random& random) {
        const int op = code++ % 28, acosh = 25;
        const float low = op == acosh ? 1.1F : 0.1F;
        return TensorCase{"UnaryOp", format("0={}", op), {any_shape(random)}, {}, 1, low, low + 0.8F};
    });
    expect_result("UnaryOp 0=18", {vec({-1.5F, 0.5F, 2.5F, 2.6F})}, vec({-2, 0, 2, 3}));
    expect_refused("UnaryOp 0=28", {{1}}, {"op_type", "28", "27"});
}

TEST(Glu, GatesOneHalfByTheOther) {
    expect_result("GLU", {vec({2, 4, 0, 100, 7})}, vec({1, 4}));
    expect_refused("GLU 0=2", {{2, 2}}, {"no axis 2"});
    expect_cases_agree(30, [](Random& random) {
        const Shape shape = any_shape(random);
        const int axis = any_axis(random, shape);
        return TensorCase{"GLU", format("0={}", axis), {shape.with(axis, shape[axis] + 1)}};
    });
}

TEST(BinaryOp, LinesALowerRankUpWithTheOuterAxes) {
    expect_result("BinaryOp", {counting({2, 2}), vec({10, 20})}, mat({2, 2}, {10, 11, 22, 23}));
    expect_result("BinaryOp", {counting({1, 2}), vec({10, 20})}, mat({1, 2}, {10, 21}));
    expect_result("BinaryOp 0=1", {counting({2, 1}), counting({2, 1, 2})}, mat({2, 1, 2}, {0, -1, -1, -2}));
    expect_refused("BinaryOp", {{2, 3}, {2, 4}}, {"[2,3]", "[2,4]", "broadcast"});
    expect_refused("BinaryOp", {{2}}, {"1 inputs", "at least 2"});
}

TEST(BinaryOp, RaisesNegativeBasesToWholePowers) {
    const std::vector<float> bases{-3, -0.5F, 0.25F, 2};
    for (const float power : {-3.0F, -2.0F, -1.0F, 0.0F, 1.0F, 2.0F, 3.0F, 4.0F, 5.0F, 6.0F}) {
        std::vector<float> want = bases;
        for (float& value : want) value = std::pow(value, power);
        expect_result(format("BinaryOp 0=6 1=1 2={}", power), {vec(bases)}, vec(want));
        expect_result("BinaryOp 0=6", {vec(bases), vec({power})}, vec(want));
    }
}

TEST(BinaryOp, RoundsQuotientsAsEachCodeSays) {
    expect_result("BinaryOp 0=12 1=1 2=3", {vec({5, -5})}, vec({2, -2}));
    expect_result("BinaryOp 0=15 1=1 2=3", {vec({5, -5})}, vec({1, -2}));
    expect_result("BinaryOp 0=17 1=1 2=3", {vec({5, -5})}, vec({-1, 1}));
}

TEST(BinaryOp, AgreesOnEveryCodeAndBroadcast) {
    int code = 0;
    expect_cases_agree(114, [&](Random& random) {
        const float scalar = random.pick({0.5F, -0.5F, -0.75F, 1.3F, 2.0F, 4.0F});
        std::vector<Shape> inputs{any_shape(random)};
        if (random.chance(0.7F)) inputs.push_back(inputs[0]);
        for (Shape& shape : inputs) shape = random.chance() ? shape : shape.with(any_axis(random, shape), 1);
        Shape& lower = inputs[random.integer(0, static_cast<int>(inputs.size()) - 1)];
        while (lower.rank() > 2 && random.chance()) lower = lower.without(-1);
        const std::string params = format("0={} 1={} 2={}", code++ % 19, inputs.size() == 1, scalar);
        return TensorCase{"BinaryOp", params, inputs, {}, 1, 0.25F, 2};
    });
}

TEST(Eltwise, FoldsItsInputs) {
    const std::vector inputs{vec({1, -2}), vec({3, 4}), vec({2, 2})};
    expect_result("Eltwise", inputs, vec({6, -16}));
    expect_result("Eltwise 0=1 -23301=3,1,2,-1", inputs, vec({5, 4}));
    expect_result("Eltwise 0=2 -23301=3,1,2,-1", inputs, vec({3, 4}));
    expect_result("Eltwise 0=1", {inputs[0], counting({1, 1, 2})}, vec({1, -1}));
    expect_refused("Eltwise 0=1", {{2, 3}, {3}}, {"one shape", "[2,3]", "[3]"});
    expect_refused("Eltwise 0=1 -23301=1,2.0", {{2}, {2}}, {"2 inputs", "1 coeffs"});
    expect_cases_agree(20, [](Random& random) {
        const std::vector<Shape> shapes(random.integer(2, 9), any_shape(random));
        const std::string coefficients = random.chance() ? array_param(1, values_of(random.mat({9}))) : "";
        return TensorCase{"Eltwise", format("0={} {}", random.integer(0, 2), coefficients), shapes};
    });
}

TEST(AffineLayers, ApplyWeightsAlongTheirAxis) {
    const Mat x = mat({2, 2}, {1, -2, 3, -4});
    // The second channel is pruned: all its weights are zero.
    expect_result("BatchNorm 0=2", {x}, mat({2, 2}, {5, 0.5F, 0, 0}),
                  {vec({3, 0}), vec({1, 0}), vec({4, 0}), vec({5, 0})});
    expect_result("Scale 0=2 1=1", {x}, mat({2, 2}, {3, -3, 8, -13}), {vec({2, 3}), vec({1, -1})});
    expect_result("Scale 0=-233", {x, vec({2, 3})}, mat({2, 2}, {2, -4, 9, -12}));
    expect_result("PReLU 0=2", {x}, mat({2, 2}, {1, -1, 3, -8}), {vec({0.5F, 2})});
    expect_result("Bias 0=2", {x}, mat({2, 2}, {11, 8, 13, 6}), {vec({10, 20})});
    expect_refused("PReLU 0=2", {{3, 4, 4}}, {"weights for 2", "[3,4,4]"}, {vec({1, 1})});
    expect_refused("Scale 0=-233 1=1", {{2}, {2}}, {"bias_term"});
}

TEST(AffineLayers, Agree) {
    expect_cases_agree(60, [](Random& random) {
        const Shape shape = any_shape(random);
        const int n = shape[0];
        const std::string count = format("0={}", n);
        return random.pick<TensorCase>({{"BatchNorm", count + " 1=0.01", {shape}, {n, n, n, n}},
                                        {"Bias", count, {shape}, {n}},
                                        {"PReLU", count, {shape}, {n}},
                                        {"PReLU", "0=1", {shape}, {1}},
                                        {"Scale", count + " 1=1", {shape}, {n, n}},
                                        {"Scale", "0=-233", {shape, {n}}, {}, 2}});
    });
}

TEST(Leftovers, CompareAndSelectWithNumPyBroadcasting) {
    const std::vector pair{mat({2, 2}, {0, 1, 2, 0}), vec({0, 2})};
    const std::pair<const char*, std::vector<float>> results[] = {
        {"torch.eq", {1, 0, 0, 0}},          {"torch.ne", {0, 1, 1, 1}},         {"torch.lt", {0, 1, 0, 1}},
        {"torch.le", {1, 1, 0, 1}},          {"torch.gt", {0, 0, 1, 0}},         {"torch.ge", {1, 0, 1, 0}},
        {"torch.logical_and", {0, 1, 0, 0}}, {"torch.logical_or", {0, 1, 1, 1}}, {"torch.logical_xor", {0, 0, 1, 1}}};
    for (const auto& [type, want] : results) expect_result(type, pair, mat({2, 2}, want));
    expect_result("torch.where", {vec({1, 0}), vec({5, INFINITY}), vec({NAN, 8})}, vec({5, 8}));
    expect_result("Tensor.masked_fill", {vec({1, 2}), vec({0, 1}), vec({-9})}, vec({1, -9}));
    expect_result("torch.masked_select", pair, vec({1, 0}));
    expect_result("torch.masked_select", {vec({1}), vec({0})}, {});
    expect_result("torch.mv", pair, vec({2, 0}));
    expect_result("Tensor.expand_as", {pair[1], pair[0]}, mat({2, 2}, {0, 2, 0, 2}));
    expect_result("torch.ones_like", {pair[1]}, vec({1, 1}));
    expect_result("torch.zeros_like", {pair[1]}, vec({0, 0}));
}

TEST(Leftovers, WorkOnTheBitsOfIntegersAndMasks) {
    const Shape two = Shape{2}.as(DataType::int32);
    const Mat x = mat(two, {12, -8}), y = mat(two, {10, 1});
    expect_result("torch.bitwise_and", {x, y}, vec({8, 0}));
    expect_result("torch.bitwise_or", {x, y}, vec({14, -7}));
    expect_result("torch.bitwise_xor", {vec({12, 1}), vec({10, 1})}, vec({6, 0}));
    expect_result("torch.bitwise_left_shift", {x, vec({2, 40})}, vec({48, 0}));
    expect_result("torch.bitwise_right_shift", {x, y}, vec({0, -4}));
    expect_result("torch.bitwise_not", {x}, vec({-13, 7}));
    expect_result("torch.bitwise_not", {vec({0, 1, -0.0F})}, vec({1, 0, 1}));
    expect_result("torch.bitwise_or", {vec({-0.0F}), vec({2})}, vec({2}));
}

TEST(BinaryOp, RaisesOneBaseToEachElement) {
    const Mat powers = vec({-INFINITY, -2, 0, 3, INFINITY});
    expect_result("BinaryOp 0=9 1=1 2=2.0", {powers}, vec({0, 0.25F, 1, 8, INFINITY}));
    expect_result("BinaryOp 0=9 1=1 2=0.5", {powers}, vec({INFINITY, 4, 1, 0.125F, 0}));
    expect_result("BinaryOp 0=9 1=1 2=1.0", {powers}, vec({1, 1, 1, 1, 1}));
    expect_result("BinaryOp 0=9 1=1 2=-2.0", {vec({-2, 0, 3})}, vec({0.25F, 1, -8}));
}

TEST(BinaryOp, MinusInfinityHasFractionalPowers) {
    expect_result("BinaryOp 0=6 1=1 2=-1.25", {vec({-INFINITY, 16})}, vec({0, 0.03125F}));
    expect_result("BinaryOp 0=6 1=1 2=-0.75", {vec({-INFINITY, 16})}, vec({0, 0.125F}));
    expect_result("BinaryOp 0=6 1=1 2=-0.5", {vec({-INFINITY, 16})}, vec({0, 0.25F}));
}

TEST(Leftovers, SayWhenTheConverterDroppedAnOperand) {
    for (const char* type : {"torch.gt", "torch.where", "Tensor.masked_fill", "torch.bitwise_and"}) {
        expect_refused(type, {{2}}, {type, "dropped the constant"});
    }
}

TEST(Leftovers, Agree) {
    expect_cases_agree(40, [](Random& random) {
        const Shape shape = any_typed_shape(random), row = Shape{shape.w()}.as(shape.type),
                    matrix = any_shape(random, 2, 2);
        return random.pick<TensorCase>({{"torch.lt", "", {shape, row}},
                                        {"torch.logical_xor", "", {row, shape}},
                                        {"torch.where", "", {row, shape, {1}}},
                                        {"Tensor.expand_as", "", {row, shape}},
                                        {"torch.ones_like", "", {shape}},
                                        {"torch.mv", "", {matrix, {matrix.w()}}}});
    });
}

}  // namespace
}  // namespace dunnock::test
