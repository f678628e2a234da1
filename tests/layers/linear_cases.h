#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "support/support.h"

// What the tests of the linear and sequence layers share.
namespace dunnock::test {

// One layer with its inputs, built a parameter and an array at a time.
class LayerCase {
public:
    explicit LayerCase(std::string type, std::string params = "", int outputs = 1)
        : type_(std::move(type)), params_(std::move(params)), outputs_(outputs) {}

    template <typename T>
    LayerCase& set(int id, T value) {
        return append(format("{}={}", id, value));
    }
    LayerCase& append(const std::string& params) {
        params_ += " " + params;
        return *this;
    }
    LayerCase& input(const Mat& values) {
        inputs_.push_back(values);
        return *this;
    }
    LayerCase& input(const Shape& shape, const std::vector<float>& values) { return input(mat(shape, values)); }
    // Stored in the Mat's own type.
    LayerCase& tagged(const Mat& values) {
        arrays_.emplace_back(values, true);
        return *this;
    }
    LayerCase& raw(const Mat& values) {
        arrays_.emplace_back(values, false);
        return *this;
    }
    LayerCase& weights(const std::vector<float>& values, DataType type = DataType::float32) {
        return tagged(mat(Shape{std::ssize(values)}.as(type), values));
    }
    LayerCase& floats(const std::vector<float>& values) { return raw(mat_of(values)); }

    std::vector<Mat> outputs() const { return run(model(), inputs_); }
    void expect_agreement(float tolerance = 1e-4F) const { expect_backends_agree(model(), inputs_, tolerance); }
    // On every back end.
    void expect(const Shape& shape, const std::vector<float>& values) const {
        SCOPED_TRACE(type_ + " " + params_);
        expect_close(outputs()[0], mat(shape, values), 1e-6F);
        expect_agreement();
    }
    void expect_refusal(std::initializer_list<const char*> words) const {
        SCOPED_TRACE(type_ + " " + params_);
        expect_mentions(failure_of(model(), inputs_), words);
    }

private:
    TestModel model() const {
        TestModel model = TestModel::single(type_, params_, static_cast<int>(inputs_.size()), outputs_);
        for (const auto& [values, has_tag] : arrays_) has_tag ? model.tagged(values, values.type) : model.raw(values);
        return model;
    }

    std::string type_, params_;
    int outputs_;
    std::vector<Mat> inputs_;
    std::vector<std::pair<Mat, bool>> arrays_;
};

// The random choices of one case.
class Draw : public Random {
public:
    explicit Draw(int seed) : Random(seed), batch_(chance(0.3F) ? integer(2, 3) : 1) {}

    // In a case with a batch, some inputs are still shared by all samples.
    Mat input(Shape shape, float bound = 1) {
        shape.batch = chance(0.7F) ? batch_ : 1;
        return mat(shape, -bound, bound);
    }
    // Float32 or float16, sized so that a sum of `fan_in` products stays near 1.
    Mat weights(std::int64_t count, int fan_in) {
        const float bound = 2 / std::sqrt(static_cast<float>(fan_in));
        return mat(Shape{count}.as(pick({DataType::float32, DataType::float16})), -bound, bound);
    }
    Mat codes(std::int64_t count) { return mat(Shape{count}.as(DataType::int8), -127, 127); }
    // Scales that make int8 codes stand for weights as above.
    Mat scales(std::int64_t count, int fan_in) {
        const float middle = 64 * std::sqrt(static_cast<float>(fan_in));
        return mat({count}, middle / 2, middle * 2);
    }
    // Mostly small, and sometimes across one or more SIMD panels.
    int size() { return chance(0.7F) ? integer(1, 7) : integer(8, 40); }
    // The type at `id`, and its constants after it.
    std::string activation(int id = 9) {
        const int type = integer(0, 6);
        return format("{}={} {}", id, type, array_param(id + 1, std::vector{type == 3 ? -0.5F : 0.2F, 0.6F}));
    }
    // Id 18 of Gemm and MultiHeadAttention in block mode.
    int block_term() {
        const int bits = pick({400, 600, 800}), factors = pick({0, 10});
        return bits + factors + integer(0, 2);
    }
    Mat block_codes(int term, int rows, int columns) {
        return codes(rows * divide_up(std::int64_t{columns} * (term / 100), 8));
    }
    Mat block_scales(int term, int rows, int columns) {
        const float largest_code = std::ldexp(1.0F, term / 100 - 1) * std::sqrt(static_cast<float>(columns));
        return mat({rows, divide_up(columns, 32 << term % 10)}, largest_code / 2, largest_code);
    }

private:
    int batch_;
};

// Calls check(draw) for each seed, until one fails.
template <typename Check>
void for_seeds(int count, Check check) {
    for (int seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
        SCOPED_TRACE(format("seed {}", seed));
        Draw draw(seed);
        check(draw);
    }
}

}  // namespace dunnock::test
