#include "layer/registry.h"
#include "layers/tensor_cases.h"

namespace dunnock::test {
namespace {

std::string any_parameters(Random& random) {
    const auto number = [&] { return random.pick({0, 1, 1, 1, 2, 2, 3, 4, -1, -2, -233, INT_MAX, INT_MIN}); };
    std::string params;
    for (int id = 0; id < 16; ++id) {
        if (random.chance(id < 6 ? 0.5F : 0.85F)) continue;
        params += " " + (random.chance(0.9F) ? format("{}={}", id, number())
                                             : array_param(id, std::vector{number(), number()}));
    }
    return params;
}

// The shape of each output, or none when the model is refused.
std::vector<Shape> outcome(const TestModel& model, const std::vector<Mat>& inputs, Backend backend) {
    static const std::string weights(4096, 0);
    Net net;
    net.opt = option_for(backend);
    try {
        check(net.load_param_mem(model.param().c_str()));
        check(net.load_model_mem(weights.data(), weights.size()));
        std::vector<Shape> shapes;
        for (const Mat& output : run(net, inputs)) shapes.push_back(Shape::of(output));
        return shapes;
    } catch (const Error&) {
        return {};
    }
}

// A shape rule is all the validation there is, so whatever it passes must run on every back end.
TEST(TensorLayers, RunOrRefuseAnyParameters) {
    Registry registry;
    for (const auto add : {add_pointwise_layers, add_statistics_layers, add_shape_layers, add_vision_layers})
        add(registry);
    Random random;
    int ran = 0;
    for (const auto& entry : registry.types()) {
        for (int i = 0; i < 40; ++i) {
            std::vector<Mat> inputs(random.pick({1, 1, 2, 2, 3}));
            Shape shape;
            for (Mat& input : inputs) {
                if (shape.empty() || random.chance()) shape = random.shape(random.integer(1, 4), 4);
                input = random.mat(shape.with(0, shape[0] + 1).with(-1, shape[-1] + 1));
            }
            const TestModel model = model_of(entry.first + any_parameters(random), static_cast<int>(inputs.size()));
            const std::vector<Shape> want = outcome(model, inputs, Backend::reference);
            EXPECT_TRUE(outcome(model, inputs, Backend::cpu) == want) << model.param();
            ran += want.empty() ? 0 : 1;
        }
    }
    EXPECT_GT(ran, 1000);
}

}  // namespace
}  // namespace dunnock::test
