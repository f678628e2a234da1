#include <cmath>

#include "support/support.h"

namespace dunnock::test {
namespace {

// A chain of windows over an image large enough to be worth running in bands, with skips that add or join.
class Tower {
public:
    explicit Tower(int seed) : random_(seed), channels_(random_.pick({3, 8, 20})) {
        Shape shape{channels_, random_.integer(9, 70), random_.integer(30, 60)};
        shape.batch = random_.pick({1, 1, 2});
        input = random_.mat(shape);
        model.input(top_);
        conv(random_.pick({16, 24}), 3, random_.integer(1, 2));
        for (int block = random_.integer(1, 3); block > 0; --block) add_block();
    }

    TestModel model;
    Mat input;
    std::vector<std::string> blobs;

private:
    void add(const std::string& type, std::vector<std::string> others, const std::string& params) {
        others.push_back(top_);
        top_ = blobs.emplace_back(format("b{}", blobs.size()));
        model.layer(type, others, {top_}, params);
    }

    void conv(int outputs, int kernel, int stride = 1, int groups = 1, int dilation = 1) {
        const int row = channels_ / groups * kernel * kernel;
        add("ConvolutionDepthWise", {},
            format("0={} 1={} 2={} 3={} 4={} 6={} 7={} 9={}", outputs, kernel, dilation, stride, kernel / 2 * dilation,
                   outputs * row, groups, random_.pick({0, 1, 5})));
        const float bound = 1.7F / std::sqrt(static_cast<float>(row));
        model.fp16(random_.mat({outputs * row}, -bound, bound));
        channels_ = outputs;
    }

    void add_block() {
        const std::string skip = top_;
        const int width = channels_, stride = random_.pick({1, 1, 2, 3});
        if (random_.chance(0.7F)) conv(random_.pick({16, 40, 64}), 1);
        switch (random_.integer(0, 3)) {
            case 0: conv(16, 3, stride); break;
            case 1: add("Pooling", {}, format("0={} 1=3 2={} 3=1 5=1", random_.integer(0, 1), stride)); break;
            default: conv(channels_, random_.pick({3, 5}), stride, channels_, random_.pick({1, 1, 2}));
        }
        if (random_.chance(0.3F)) add("BinaryOp", {top_}, "0=4");
        conv(width, 1);
        if (stride > 1) return;
        if (random_.chance()) return add("BinaryOp", {skip}, "");
        add("Concat", {skip}, "");
        channels_ *= 2;
    }

    Random random_;
    int channels_;
    std::string top_ = "x";
};

TEST(CpuBands, AgreeWithTheReference) {
    constexpr int towers = 40;
    int banded = 0;
    for (int seed = 0; seed < towers && !HasFailure(); ++seed) {
        const Tower tower(seed);
        expect_backends_agree(tower.model, {tower.input}, 2e-4F);
        banded += runs_kernel(tower.model, {tower.input}, option_for(Backend::cpu, 3), "bands") ? 1 : 0;
    }
    EXPECT_GT(banded, towers / 2);
}

// A blob that is extracted stays float32, and its readers round it themselves.
TEST(CpuBands, StoringBfloat16ChangesNoResult) {
    Option option = option_for(Backend::cpu, 3);
    option.precision = Precision::bf16;
    option.use_winograd_convolution = false;
    for (int seed = 0; seed < 30 && !HasFailure(); ++seed) {
        const Tower tower(seed);
        Net net;
        net.opt = option;
        tower.model.load(net);
        Extractor extractor = net.create_extractor();
        check(extractor.input("x", tower.input));
        Mat blob;
        for (const std::string& name : tower.blobs) check(extractor.extract(name.c_str(), blob));
        SCOPED_TRACE(tower.model.param());
        expect_close(run(net, {tower.input})[0], blob, 1e-5F);
    }
}

}  // namespace
}  // namespace dunnock::test
