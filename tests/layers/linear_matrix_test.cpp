#include "layers/linear_cases.h"

namespace dunnock::test {
namespace {

TEST(InnerProduct, BackendsAgree) {
    for_seeds(60, [](Draw& draw) {
        const Shape shape = draw.shape(draw.integer(1, 4), 6);
        const int outputs = draw.size(),
                  inputs = shape.rank() == 2 && draw.chance() ? shape[1] : static_cast<int>(shape.count());
        const bool int8 = draw.chance(), bias = draw.chance();
        const int count = outputs * inputs;
        LayerCase layer("InnerProduct", draw.activation());
        layer.set(0, outputs).set(1, bias).set(2, count).set(8, int8);
        layer.input(int8 && draw.chance() ? draw.input(shape.as(DataType::int8), 127) : draw.input(shape));
        layer.tagged(int8 && draw.chance() ? draw.codes(count) : draw.weights(count, inputs));
        if (bias) layer.raw(draw.mat({outputs}));
        if (int8) layer.raw(draw.scales(outputs, inputs)).floats({100});
        layer.expect_agreement();
    });
}

TEST(InnerProduct, TakesRowsOnlyFromAMatrix) {
    const LayerCase layer = LayerCase("InnerProduct", "0=1 2=2").weights({1, 10});
    LayerCase(layer).input({2, 2}, {1, 2, 3, 4}).expect({2, 1}, {21, 43});
    LayerCase(layer).input({1, 2}, {1, 2}).expect({1, 1}, {21});
    LayerCase(layer).input({2, 1}, {1, 2}).expect({1}, {21});
    LayerCase(layer).input({1, 2, 2}, {1, 2, 3, 4}).expect_refusal({"expected 2", "[1,2,2] has 4"});
}

TEST(InnerProduct, AZeroScaleLeavesTheBias) {
    LayerCase layer("InnerProduct", "0=1 1=1 2=1 8=1");
    layer.weights({5}, DataType::int8).floats({3}).floats({0}).floats({1}).input({1}, {2}).expect({1}, {3});
}

// A or B, as [rows, columns], of a Gemm whose constant flag for it is at `id`.
bool add_operand(Draw& draw, LayerCase& layer, int id, const Shape& shape, int inner, bool int8) {
    const bool constant = draw.chance();
    layer.set(id, constant);
    if (constant) {
        layer.tagged(int8 && draw.chance(0.8F) ? draw.codes(shape.count()) : draw.weights(shape.count(), inner));
    } else {
        layer.input(draw.input(draw.chance(0.3F) ? shape.inserting(1, 1) : shape[0] == 1 ? shape.without(0) : shape));
    }
    return constant;
}

void add_c(Draw& draw, LayerCase& layer, int m, int n) {
    const int type = draw.integer(-1, 4);
    const std::array<Shape, 5> shapes{Shape{1}, Shape{m}, Shape{m, 1}, Shape{m, n},
                                      draw.chance() ? Shape{n} : Shape{1, n}};
    const bool constant = draw.chance();
    layer.set(6, constant).set(10, type);
    if (type < 0) return;
    constant ? layer.tagged(draw.mat(shapes[type])) : layer.input(draw.input(shapes[type]));
}

TEST(Gemm, BackendsAgree) {
    for_seeds(200, [](Draw& draw) {
        const int m = draw.size(), n = draw.size(), k = draw.size();
        const bool transposed_a = draw.chance(), transposed_b = draw.chance(), int8 = draw.chance(0.4F);
        LayerCase layer("Gemm");
        layer.set(0, draw.pick({1.0F, -0.75F}))
            .set(1, draw.pick({1.0F, 0.5F}))
            .set(2, transposed_a)
            .set(3, transposed_b);
        layer.set(7, m).set(8, n).set(9, k).set(11, draw.chance()).set(14, draw.chance()).set(18, int8 ? 2 : 0);
        const bool constant_a = add_operand(draw, layer, 4, transposed_a ? Shape{k, m} : Shape{m, k}, k, int8);
        const bool constant_b = add_operand(draw, layer, 5, transposed_b ? Shape{n, k} : Shape{k, n}, k, int8);
        add_c(draw, layer, m, n);
        if (int8 && constant_a) layer.raw(draw.scales(m, k));
        if (int8 && constant_b) layer.raw(draw.scales(1, k));
        layer.expect_agreement();
    });
}

TEST(Gemm, BackendsAgreeOnBlocks) {
    for_seeds(50, [](Draw& draw) {
        const int m = draw.size(), n = draw.size(), k = draw.integer(1, 300), term = draw.block_term();
        LayerCase layer("Gemm", "3=1 5=1");
        layer.set(7, m)
            .set(8, n)
            .set(9, k)
            .set(18, term)
            .input(draw.input({m, k}))
            .tagged(draw.block_codes(term, n, k));
        add_c(draw, layer, m, n);
        layer.raw(draw.block_scales(term, n, k));
        if (term / 10 % 10 == 1) layer.raw(draw.mat({k}, 0.5F, 2));
        layer.expect_agreement();
    });
}

TEST(Gemm, AlphaScalesCAndAVectorMayRunDownTheRows) {
    const LayerCase layer = LayerCase("Gemm", "0=2.0 1=10.0").input({2, 1}, {1, 2}).input({3}, {1, 2, 3});
    LayerCase(layer).input({2}, {1, 2}).expect({2, 3}, {22, 24, 26, 44, 48, 52});
    LayerCase(layer).input({1, 1, 3}, {1, 0, 0}).expect({2, 3}, {22, 4, 6, 24, 8, 12});
    LayerCase(layer).input({4}, {1, 2, 3, 4}).expect_refusal({"C", "[2,3]", "[4]"});
    LayerCase(layer).set(3, 1).expect_refusal({"[2,1]", "[3,1]"});
}

TEST(Gemm, ReadsTheFirstRowOfEachChannel) {
    LayerCase("Gemm").input({2, 2, 1}, {1, 2, 3, 4}).input({1}, {10}).expect({2, 1}, {10, 30});
}

TEST(Gemm, IgnoresTheRestOfBOnlyBesideAStackOfMatrices) {
    LayerCase("Gemm").input({2, 1, 2}, {1, 2, 3, 4}).input({3, 2, 1}, {10, 7, 100, 7, 7, 7}).expect({2, 1}, {210, 430});
    LayerCase("Gemm", "3=1")
        .input({2, 2, 1}, {1, 7, 3, 7})
        .input({2, 2}, {10, 7, 20, 7})
        .expect({2, 2}, {10, 20, 30, 60});
    LayerCase("Gemm").input({2, 1, 1}, {1, 2}).input({2, 1}, {1, 2}).expect_refusal({"inner sizes differ"});
    LayerCase("Gemm").input({1, 2, 2}, {1, 2, 3, 4}).input({1}, {1}).expect_refusal({"inner sizes differ"});
}

TEST(Gemm, QuantisesEachRowOnItsOwn) {
    LayerCase layer("Gemm", "3=1 5=1 8=1 9=2 18=2");
    layer.weights({1, 2}, DataType::int8).floats({2}).input({3, 2}, {127, 1.4F, 0, 0, 254, 5});
    layer.expect({3, 1}, {64.5F, 0, 133});
}

TEST(Gemm, UnpacksBlocks) {
    // The 4-bit codes 1, -8 and 7, and the 6-bit codes -1 and 2.
    LayerCase four("Gemm", "3=1 5=1 8=1 9=3 18=410");
    four.weights({-127, 7}, DataType::int8)
        .floats({2})
        .floats({1, 1, 10})
        .input({3}, {1, 2, 3})
        .expect({1, 1}, {97.5F});
    LayerCase six("Gemm", "3=1 5=1 8=1 9=2 18=600");
    six.weights({-65, 0}, DataType::int8).floats({4}).input({2}, {1, 10});
    six.expect({1, 1}, {4.75F});
    LayerCase(six).set(18, 503).expect_refusal({"503", "block"});
    LayerCase(six).set(18, 4).expect_refusal({"id 18", "4"});
    LayerCase(six).set(3, 0).expect_refusal({"transB"});
}

TEST(MatMul, BackendsAgree) {
    for_seeds(80, [](Draw& draw) {
        const Shape leading = draw.shape(2, 3);
        const int k = draw.size();
        const bool transposed = draw.chance();
        LayerCase layer("MatMul");
        for (const bool k_last : {true, transposed}) {
            const int rank = draw.integer(1, 4);
            Shape shape = rank == 1 ? Shape{k} : Shape{k}.inserting(k_last ? 0 : 1, draw.size());
            while (shape.rank() < rank) shape = shape.inserting(0, draw.chance(0.3F) ? 1 : leading[3 - shape.rank()]);
            layer.input(draw.input(shape));
        }
        layer.set(0, transposed).expect_agreement();
    });
}

TEST(MatMul, FollowsNumPy) {
    const LayerCase vector = LayerCase("MatMul").input({2}, {1, 10});
    LayerCase(vector).input({2}, {1, 2}).expect({1}, {21});
    LayerCase(vector).input({2, 2}, {1, 2, 3, 4}).expect({2}, {31, 42});
    LayerCase(vector).set(0, 1).input({2, 1, 2}, {1, 2, 3, 4}).expect({2, 1}, {21, 43});
    LayerCase(vector).input({3}, {1, 2, 3}).expect_refusal({"[2]", "[3]"});
    LayerCase("MatMul").input({2, 1, 1}, {1, 2}).input({3, 1, 1}, {1, 2, 3}).expect_refusal({"broadcast"});
}

LayerCase einsum(const std::string& equation) {
    return LayerCase("Einsum", array_param(0, std::vector<int>(equation.begin(), equation.end())));
}

TEST(Einsum, BackendsAgree) {
    for_seeds(150, [](Draw& draw) {
        const int terms = draw.pick({1, 2, 2, 2, 3, 4});
        const Shape sizes = draw.shape(terms > 2 ? 5 : 7, 4);
        std::string equation;
        std::vector<Shape> shapes(terms);
        for (Shape& shape : shapes) {
            if (!equation.empty()) equation += ',';
            for (int rank = draw.integer(1, 4); rank > 0; --rank) {
                const int letter = draw.integer(0, sizes.rank() - 1);
                equation += static_cast<char>('i' + letter);
                shape = shape.appending(sizes[letter]);
            }
        }
        LayerCase layer = einsum(equation + std::string("->ijkl", draw.integer(3, 6)));
        for (const Shape& shape : shapes) layer.input(draw.input(shape));
        layer.expect_agreement();
    });
}

TEST(Einsum, OnlyTheLengthOfTheOutputTermCounts) {
    const Mat x = mat({2, 2}, {1, 2, 3, 4});
    einsum("ii").input(x).expect({1}, {5});
    einsum("ii->i").input(x).expect({2}, {1, 4});
    einsum("ij->ji").input(x).expect({2, 2}, {1, 2, 3, 4});
    einsum("ji->ij").input(x).expect({2, 2}, {1, 3, 2, 4});
    einsum("ij->j").input(x).expect({2}, {3, 7});
    einsum("ik,kj->ij").input(x).input(x).expect({2, 2}, {7, 10, 15, 22});
    einsum("ij,j->i").input(x).input({1}, {10}).expect({2}, {10, 30});
}

TEST(Einsum, ExplainsMistakes) {
    const Mat x = mat({2, 2}, {1, 2, 3, 4});
    einsum("ij").input(x).expect_refusal({"'ij'", "->"});
    einsum("ij->").input(x).expect_refusal({"1 to 4"});
    einsum("ab->i").input(x).expect_refusal({"i to x"});
    einsum("ij,->i").input(x).input(x).expect_refusal({"1 to 4"});
    einsum("ijk->i").input(x).expect_refusal({"[2,2]", "'ijk'"});
    einsum("j,ij->i").input({1}, {1}).input(x).expect_refusal({"letter j", "1 long", "2 long"});
    const Mat many = Draw(1).mat({2000});
    einsum("j,k,l->i").input(many).input(many).input(many).expect_refusal({"limit"});
}

}  // namespace
}  // namespace dunnock::test
