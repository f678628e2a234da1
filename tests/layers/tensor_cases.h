#pragma once

#include <functional>

#include "support/support.h"

// Helpers for the tests of the layers in docs/layers-tensor.md.
namespace dunnock::test {

// One layer, with the shapes of its inputs and the lengths of its raw weights.
struct TensorCase {
    std::string type, params;
    std::vector<Shape> inputs;
    std::vector<int> weights = {};
    int outputs = 1;
    float low = -2, high = 2;  // of the inputs' values
};

// The back ends agree on `count` cases. Inputs come in random batches, and in random layouts: a Permute or a Flip in
// front leaves them channels-last, transposed or backwards in memory.
void expect_cases_agree(int count, const std::function<TensorCase(Random&)>& make);

Shape any_shape(Random& random, int least_rank = 1, int most_rank = 4);
// With one of the element types, for layers that only move data.
Shape any_typed_shape(Random& random, int least_rank = 1, int most_rank = 4);
inline int any_axis(Random& random, const Shape& shape) { return random.integer(-shape.rank(), shape.rank() - 1); }

inline Mat vec(const std::vector<float>& values) { return mat({std::ssize(values)}, values); }
// 0, 1, 2...
Mat counting(const Shape& shape);

TestModel model_of(const std::string& line, int inputs, const std::vector<Mat>& weights = {}, int outputs = 1);
// `line` is a type and then its parameters. Every back end gives `want`.
void expect_result(const std::string& line, const std::vector<Mat>& inputs, const Mat& want,
                   const std::vector<Mat>& weights = {});
// Both the reference and the cpu back end fail, with each of the words.
void expect_refused(const std::string& line, const std::vector<Shape>& inputs, std::initializer_list<const char*> words,
                    const std::vector<Mat>& weights = {}, int outputs = 1);

}  // namespace dunnock::test
