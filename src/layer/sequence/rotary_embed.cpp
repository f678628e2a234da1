#include "layer/sequence/sequence.h"

namespace dunnock {
namespace {

// Rotates pairs of a row's values by the angles whose cosines and sines are given for its position.
class RotaryEmbed final : public Operator {
    void load_param(const ParamDict& params) override { interleaved_ = params.flag(0); }

    Arity arity() const override { return {3, 3, 1, 1}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const Shape& x = in[0];
        require(x.w() % 2 == 0, "the rows of {} have an odd length, so they do not make pairs", x);
        for (const Shape& table : in.subspan(1)) {
            require(table.h() >= x.h() && table.w() >= x.w() / 2,
                    "expected cos and sin tables of at least [{},{}] for {}, but found {}", x.h(), x.w() / 2, x, table);
        }
        out[0] = x;
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const Mat& x = in[0];
        const int rows = x.c * x.d * x.h, pairs = x.w / 2;
#pragma omp parallel for num_threads(opt.num_threads)
        for (int row = 0; row < rows; ++row) {
            const float *source = x.row(row), *cos = in[1].row(row % x.h), *sin = in[2].row(row % x.h);
            for (int j = 0; j < pairs; ++j) {
                const int a = interleaved_ ? 2 * j : j, b = interleaved_ ? a + 1 : a + pairs;
                out[0].row(row)[a] = source[a] * cos[j] - source[b] * sin[j];
                out[0].row(row)[b] = source[a] * sin[j] + source[b] * cos[j];
            }
        }
    }

    // x * cos + swapped(x) * (-sin, sin), with an axis for the two members of a pair, so that nothing is copied.
    // The cpu back end knows this form, and runs it in one pass.
    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        const Shape shape = in[0].shape();
        const int pairs = shape.w() / 2, member = interleaved_ ? 2 : 1;
        const auto table = [&](const Value& given) {
            Value matrix = given.insert_axis(0);
            while (matrix.rank() > 2) matrix = matrix.pick(0, 0);
            return matrix.slice(0, 0, shape.h()).slice(1, 0, pairs).insert_axis(member);
        };
        const Value signs = b.constant(signs_, Shape{1, 1}.inserting(member, 2));
        const Value x = b.reshape(in[0], Shape{shape.c(), shape.d(), shape.h(), pairs}.inserting(2 + member, 2));
        const Value straight = b.mul(x, table(in[1]));
        const Value crossed = b.mul(b.mul(x.flip(2 + member), table(in[2])), signs);
        out[0] = b.reshape(b.add(straight, crossed), shape);
    }

    bool interleaved_ = false;
    Mat signs_ = mat_of(std::array{-1.0F, 1.0F});
};

}  // namespace

void add_rotary_embed_layers(Registry& registry) { registry.add<RotaryEmbed>("RotaryEmbed"); }

}  // namespace dunnock
