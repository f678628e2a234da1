#include "layers/tensor_cases.h"

#include <numeric>

namespace dunnock::test {
namespace {

// Adds an input and the layers that turn it into `blob`, of this shape. Returns the shape to feed.
Shape add_scrambled_input(TestModel& model, const std::string& blob, const Shape& shape, Random& random) {
    const int rank = shape.rank(), orders = std::array{1, 1, 2, 6, 24}[rank];
    const int channels_last = std::array{0, 0, 1, 4, 18}[rank];
    const int code = random.pick({0, channels_last, random.integer(0, orders - 1)});
    std::array order{0, 1, 2, 3};
    for (int i = 0; i < code; ++i) std::next_permutation(order.begin(), order.begin() + rank);
    Shape fed = shape;
    for (int axis = 0; axis < rank; ++axis) fed = fed.with(order[axis], shape[axis]);
    model.input(blob + "_fed").layer("Permute", {blob + "_fed"}, {blob + "_permuted"}, format("0={}", code));
    const std::string flipped = random.chance(0.2F) ? array_param(0, std::vector{any_axis(random, shape)}) : "";
    model.layer("Flip", {blob + "_permuted"}, {blob}, flipped);
    return fed;
}

}  // namespace

void expect_cases_agree(int count, const std::function<TensorCase(Random&)>& make) {
    Random random(1);
    for (int i = 0; i < count && !testing::Test::HasFailure(); ++i) {
        const TensorCase test = make(random);
        const int batch = random.pick({1, 1, 3});
        TestModel model;
        std::vector<std::string> inputs, outputs;
        std::vector<Mat> values;
        for (const Shape& shape : test.inputs) {
            Shape fed = add_scrambled_input(model, inputs.emplace_back(format("in{}", values.size())), shape, random);
            if (fed.batch == 1 && random.chance(0.7F)) fed.batch = batch;
            const float scale = size_of(shape.type) == 1 || shape.type == DataType::int32 ? 50 : 1;
            values.push_back(random.mat(fed, test.low * scale, test.high * scale));
        }
        while (std::ssize(outputs) < test.outputs) outputs.push_back(format("out{}", outputs.size()));
        model.layer(test.type, inputs, outputs, test.params);
        for (const int length : test.weights) model.raw(random.mat({length}, 0.25F, 1.5F));
        expect_backends_agree(model, values);
    }
}

Shape any_shape(Random& random, int least_rank, int most_rank) {
    const Shape shape = random.shape(random.integer(least_rank, most_rank), 5);
    // One axis is often long enough for whole vectors and a tail.
    return random.chance() ? shape : shape.with(any_axis(random, shape), random.integer(15, 40));
}

Shape any_typed_shape(Random& random, int least_rank, int most_rank) {
    using enum DataType;
    const DataType type = random.pick({float32, float32, int32, float16, int8});
    return any_shape(random, least_rank, most_rank).as(type);
}

Mat counting(const Shape& shape) {
    std::vector<float> values(shape.count() * shape.batch);
    std::iota(values.begin(), values.end(), 0.0F);
    return mat(shape, values);
}

TestModel model_of(const std::string& line, int inputs, const std::vector<Mat>& weights, int outputs) {
    const std::size_t space = std::min(line.find(' '), line.size());
    TestModel model = TestModel::single(line.substr(0, space), line.substr(space), inputs, outputs);
    for (const Mat& array : weights) model.raw(array);
    return model;
}

void expect_result(const std::string& line, const std::vector<Mat>& inputs, const Mat& want,
                   const std::vector<Mat>& weights) {
    SCOPED_TRACE(line);
    const TestModel model = model_of(line, static_cast<int>(inputs.size()), weights);
    expect_close(run(model, inputs)[0], want, 1e-5F);
    expect_backends_agree(model, inputs);
}

void expect_refused(const std::string& line, const std::vector<Shape>& inputs, std::initializer_list<const char*> words,
                    const std::vector<Mat>& weights, int outputs) {
    SCOPED_TRACE(line);
    std::vector<Mat> values(inputs.size());
    std::transform(inputs.begin(), inputs.end(), values.begin(), counting);
    const TestModel model = model_of(line, static_cast<int>(inputs.size()), weights, outputs);
    for (const Backend backend : {Backend::reference, Backend::cpu}) {
        expect_mentions(failure_of(model, values, option_for(backend)), words);
    }
}

}  // namespace dunnock::test
