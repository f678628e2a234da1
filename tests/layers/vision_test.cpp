#include <cmath>

#include "layer/vision/detection.h"
#include "layers/tensor_cases.h"

namespace dunnock::test {
namespace {

TEST(Interp, PlacesItsSamples) {
    const Mat row = mat({1, 2}, {0, 4});
    expect_result("Interp 0=1 2=2", {row}, mat({1, 4}, {0, 0, 4, 4}));
    expect_result("Interp 0=2 2=2", {row}, mat({1, 4}, {0, 1, 3, 4}));
    expect_result("Interp 0=2 6=1 9=\"+(0w,1)\"", {row}, mat({1, 3}, {0, 2, 4}));
    expect_result("Interp 0=3 5=1 6=1", {row, counting({1, 3})}, mat({1, 3}, {0, 2, 4}));
    expect_result("Interp 0=2 3=1 4=1 6=1", {row}, mat({1, 1}, {0}));
    expect_result("Interp 0=3 1=2 2=2", {mat({1, 1, 1}, {5})}, mat({1, 2, 2}, {5, 5, 5, 5}));
    expect_result("Interp 3=1 4=2", {vec({3, 4})}, mat({2, 1, 2}, {3, 3, 4, 4}));
    expect_refused("Interp 2=2", {{1, 2, 2}}, {"resize_type"});
    expect_refused("Interp 0=1 1=0.1", {{1, 2, 2}}, {"0 by 2"});
    expect_refused("Interp 0=1", {{1, 2, 2, 2}}, {"[1,2,2,2]"});
}

TEST(Interp, Agrees) {
    expect_cases_agree(80, [](Random& random) {
        const std::string size = random.pick<std::string>({"1=2 2=2", "1=1.5 2=3", "5=1", "9=\"1w,1h\"", "3=4 4=7"});
        const std::string params = format("0={} 6={} {}", random.integer(1, 3), random.chance(), size);
        return TensorCase{"Interp", params, {any_shape(random, 1, 3), any_shape(random)}};
    });
}

TEST(Interp, AgreesOnWidePlanes) {
    expect_cases_agree(60, [](Random& random) {
        const std::string params = format("0={} 6={} 3={} 4={}", random.integer(1, 3), random.chance(),
                                          random.integer(1, 7), random.integer(16, 90));
        return TensorCase{
            "Interp", params, {Shape{random.integer(1, 6), random.integer(1, 9), random.integer(2, 250)}}};
    });
}

TEST(GridSample, AgreesOnManyPoints) {
    expect_cases_agree(30, [](Random& random) {
        Shape image{random.pick({1, 3, 4, 8, 16, 20}), 5, 6}, grid{random.integer(1, 9), random.integer(10, 140), 2};
        if (random.chance()) image = image.inserting(1, 4), grid = grid.with(-1, 3).inserting(0, 2);
        return TensorCase{"GridSample", format("1={}", random.integer(1, 3)), {image, grid}, {}, 1, -1.2F, 1.2F};
    });
}

TEST(GridSample, TreatsTheOutsideAsItsModeSays) {
    // With aligned corners these are pixels 0.5, -1, 2.5 and 7.
    const std::vector inputs{mat({1, 1, 3}, {2, 4, 8}), mat({1, 4, 2}, {-0.5F, 0, -2, 0, 1.5F, 0, 6, 0})};
    expect_result("GridSample 2=1", inputs, mat({1, 1, 4}, {3, 0, 4, 0}));
    expect_result("GridSample 1=2 2=1", inputs, mat({1, 1, 4}, {3, 2, 8, 8}));
    expect_result("GridSample 1=3 2=1", inputs, mat({1, 1, 4}, {3, 4, 6, 4}));
    expect_result("GridSample 0=2 2=1", inputs, mat({1, 1, 4}, {4, 0, 0, 0}));
    for (int mode = 0; mode < 9; ++mode) {
        expect_result(format("GridSample 0={} 1={}", 1 + mode / 3, 1 + mode % 3),
                      {inputs[0], mat({1, 2, 2}, {NAN, 0, 0, INFINITY})}, mat({1, 1, 2}, {0, 0}));
    }
    expect_refused("GridSample", {{1, 2, 2}, {2, 2, 3}}, {"2 coordinates", "[2,2,3]"});
}

TEST(GridSample, TheOutsideIgnoresAnInfiniteEdge) {
    for (const int channels : {1, 3, 20}) {
        Mat image = allocate({channels, 4, 4});
        image.fill(HUGE_VALF);
        const Mat far_outside = mat({1, 3, 2}, {-9, 0.1F, 0.1F, 9, 9, 9});
        for (const char* kind : {"0=1", "0=2", "0=3"}) {
            const TestModel model = TestModel::single("GridSample", kind, 2);
            EXPECT_EQ(values_of(run(model, {image, far_outside})[0]), std::vector<float>(3 * channels)) << kind;
            expect_backends_agree(model, {image, far_outside});
        }
    }
}

TEST(GridSample, Agrees) {
    expect_cases_agree(80, [](Random& random) {
        const Shape image = any_shape(random, 3), points = random.shape(image.rank() - 1, 4);
        const bool planar = random.chance();
        const std::string params = format("0={} 1={} 2={} 3={}", random.integer(1, image.rank() == 3 ? 3 : 2),
                                          random.integer(1, 3), random.chance(), planar);
        const float reach = random.pick({1.2F, 6.0F});
        return TensorCase{"GridSample", params, {image, points.inserting(planar ? 0 : points.rank(), points.rank())},
                          {},           1,      -reach,
                          reach};
    });
}

TEST(Warp, FollowsTheFlowAndClampsAtTheBorder) {
    expect_result("rife.Warp", {counting({1, 2, 2}), mat({2, 2, 2}, {0.5F, 9, -9, 0, 0, 0.5F, 0, -1})},
                  mat({1, 2, 2}, {0.5F, 2, 2, 1}));
    expect_refused("rife.Warp", {{3, 4, 4}, {2, 2, 2}}, {"[3,4,4]", "[2,2,2]"});
    expect_cases_agree(15, [](Random& random) {
        const Shape image = any_shape(random, 3, 3);
        return TensorCase{"rife.Warp", "", {image, image.with(0, 2)}};
    });
}

TEST(Spp, PoolsEachLevelWithZerosAround) {
    const Mat x = mat({2, 1, 3}, {3, 6, 9, -3, -6, -9});
    expect_result("SPP 1=2", {x}, vec({9, -3, 0, 0, 3, 9, 0, 0, 0, -6}));
    expect_result("SPP 0=1 1=2", {x}, vec({6, -6, 0, 0, 1.5F, 7.5F, 0, 0, -1.5F, -7.5F}));
    expect_cases_agree(20, [](Random& random) {
        return TensorCase{"SPP", format("0={} 1={}", random.chance(), random.integer(1, 4)), {any_shape(random, 3, 3)}};
    });
}

TEST(ArgMax, PutsTheLaterOfEqualValuesFirst) {
    const Mat x = mat({2, 1, 3}, {1, 7, NAN, 7, 9, 0});
    expect_result("ArgMax", {x}, mat({1, 1}, {4}));
    expect_result("ArgMax 0=1 1=3", {x}, mat({2, 3}, {9, 7, 7, 4, 3, 1}));
    expect_refused("ArgMax 1=4", {{3}}, {"topk is 4"});
}

TEST(Regions, PoolOneBox) {
    const Mat x = counting({1, 4, 4});
    expect_result("ROIPooling 0=2 1=1", {x, vec({0, 0, 3, 1})}, mat({1, 1, 2}, {5, 7}));
    expect_result("ROIPooling 0=1 1=1", {x, vec({9, 9, 12, 12})}, mat({1, 1, 1}, {0}));
    expect_result("PSROIPooling 0=2 1=1 2=1 3=1", {counting({2, 1, 4}), vec({0, 0, 3, 0})},
                  mat({1, 1, 2}, {0.5F, 6.5F}));
    expect_result("ROIAlign 0=1 1=1 5=1", {x, vec({0, 0, 2, 2})}, mat({1, 1, 1}, {5}));
    expect_result("ROIAlign 0=1 1=1 3=1", {x, vec({3, 3, 9, 9})}, mat({1, 1, 1}, {15}));
    expect_mentions(failure_of(model_of("ROIAlign 0=1 1=1 5=1", 2), {x, vec({0, 0, 1e30F, NAN})}), {"box", "limit"});
    expect_refused("PSROIPooling 3=2", {{97, 2, 2}, {4}}, {"98 channels"});
}

TEST(Regions, ABoxOfOnePixelForEachBinIsCopied) {
    for (const int side : {5, 7, 11, 14}) {
        const Mat x = counting({2, side, side});
        const auto last = static_cast<float>(side - 1);
        expect_result(format("ROIPooling 0={} 1={}", side, side), {x, vec({0, 0, last, last})}, x);
    }
}

// On a ramp the largest of a bin is its last pixel, and the mean is the value at its centre.
TEST(Regions, PoolLargeBins) {
    const Mat x = counting({3, 30, 40});
    Mat largest(3, 2, 3), means(3, 2, 3);
    for (int i = 0; i < 18; ++i) {
        const int corner = i / 6 * 1200 + (4 + i / 3 % 2 * 10) * 40 + 3 + i % 3 * 9;
        largest[i] = static_cast<float>(corner + 9 * 40 + 8);
        means[i] = static_cast<float>(corner + 5 * 40) + 4.5F;
    }
    expect_result("ROIPooling 0=3 1=2", {x, vec({3, 4, 29, 23})}, largest);
    expect_result("ROIAlign 0=3 1=2", {x, vec({3, 4, 30, 24})}, means);
    expect_result("ROIPooling 0=2 1=2", {counting({1, 2, 12}), vec({0, 0, 23, 3})}, mat({1, 2, 2}, {23, 0, 0, 0}));
}

TEST(PriorBox, ListsBoxesInBothForms) {
    const Mat map = counting({1, 1, 1});
    expect_result("PriorBox -23300=1,2 -23301=1,8 -23302=1,4 7=0 9=-233 10=-233 13=0.5", {map, counting({1, 10, 10})},
                  mat({2, 12}, {0.4F, 0.4F, 0.6F, 0.6F, 0.3F, 0.3F, 0.7F, 0.7F, 0.3F, 0.45F, 0.7F, 0.55F,
                                0.1F, 0.1F, 0.2F, 0.2F, 0.1F, 0.1F, 0.2F, 0.2F, 0.1F, 0.1F,  0.2F, 0.2F}));
    expect_result("PriorBox -23300=1,0.8 -23302=2,1,4 8=1 9=-233 10=-233 13=0.5", {map},
                  vec({0.1F, 0.1F, 0.9F, 0.9F, 0, 0.3F, 1, 0.7F}));
    expect_refused("PriorBox -23300=1,2", {{1, 1, 1}}, {"image's size"});
    expect_cases_agree(10, [](Random& random) {
        return TensorCase{"PriorBox", "-23300=2,2,3 -23302=1,2", {any_shape(random), any_shape(random)}};
    });
}

TEST(Detection, SsdKeepsTheBestOfOverlappingBoxesInEachClass) {
    std::vector<float> priors{0, 0, 1, 1, 0, 0, 1, 0.9F};
    priors.resize(16, 0.5F);
    const std::vector inputs{vec({0, 0, 0, 0, 1, 0, 0, 0}), vec({0, 0.9F, 0.1F, 0, 0.3F, 0.7F}), mat({2, 8}, priors)};
    expect_result("DetectionOutput 0=3 4=0.2", inputs,
                  mat({2, 6}, {1, 0.9F, 0, 0, 1, 1, 2, 0.7F, 0.5F, 0, 1.5F, 0.9F}));
    expect_result("DetectionOutput 0=3 4=0.95", inputs, {});
    expect_refused("DetectionOutput 0=3", {{8}, {4}, {2, 8}}, {"6 scores", "[4]"});
}

// The result of keeping all is found without the shortcut for keeping a few.
TEST(Detection, SsdKeepsTheStartOfWhatItWouldKeepWithoutALimit) {
    Random random;
    constexpr int priors = 300, classes = 6;
    for (int turn = 0; turn < 60; ++turn) {
        const float side = random.pick({0.02F, 0.3F, 5.0F}), levels = random.pick({50.0F, 3000.0F, 1e6F});
        Mat boxes = random.mat({priors, 4}, 0, 1), scores = random.mat({classes, priors}, 0, levels);
        for (int i = 0; i < priors; ++i)
            boxes.row(i)[2] = boxes.row(i)[0] + side, boxes.row(i)[3] = boxes.row(i)[1] + side;
        for (float& score : elements(scores)) score = std::round(score) / levels;
        const std::vector inputs{random.mat({4 * priors}), scores, boxes};
        const std::string line = format("DetectionOutput 0=-233 1=0.3 2={} 4=0.1", random.pick({-1, 3, 100}));
        const Mat all = run(model_of(line + " 3=-1", 3), inputs)[0];
        const int limit = random.integer(1, 30);
        expect_result(format("{} 3={}", line, limit), inputs, all.row_range(0, std::min(limit, all.h)).clone());
    }
}

TEST(Detection, YoloDecodesCells) {
    const Mat cell = mat({7, 1, 1}, {0, 0, 0, 0, 0, 0, std::log(3.0F)});
    expect_result("YoloDetectionOutput 0=2 1=1 -23304=2,0.5,1", {cell}, mat({1, 6}, {2, 0.375F, 0.25F, 0, 0.75F, 1}));
    expect_result("YoloDetectionOutput 0=2 1=1 2=0.4 -23304=2,0.5,1", {cell}, {});
    // The second spelling is the bits of 1.0.
    for (const char* mask : {"1", "1.0", "1065353216"}) {
        expect_result(format("Yolov3DetectionOutput 0=2 1=1 -23304=4,1,1,16,32 -23305=1,{} -23306=1,32", mask), {cell},
                      mat({1, 6}, {2, 3 / 7.0F, 0.25F, 0, 0.75F, 1}));
    }
    expect_refused("YoloDetectionOutput 0=2 1=1 -23304=2,1,1", {{8, 1, 1}}, {"[7,H,W]", "[8,1,1]"});
    expect_refused("Yolov3DetectionOutput 0=2 1=1 -23304=2,1,1 -23305=1,3 -23306=1,32", {{7, 1, 1}}, {"anchor 3"});
}

TEST(Detection, YoloScoresByTheSoftmaxOfAnyLogits) {
    for (const float gap : {0.0F, 0.01F, 0.34F, 1.0F, 2.5F, 7.0F, 90.0F, 1e30F, INFINITY}) {
        const Mat cell = mat({7, 1, 1}, {0, 0, 0, 0, 0, 0, -gap});
        expect_result("YoloDetectionOutput 0=2 1=1 -23304=2,0.5,1", {cell},
                      mat({1, 6}, {1, 0.5F / (1 + std::exp(-gap)), 0.25F, 0, 0.75F, 1}));
    }
}

TEST(Detection, YoloWeighsEveryClassOfACellThatPasses) {
    constexpr int classes = 30;
    Mat cells(2, 1, 5 + classes);  // in the second no class stands out
    cells.fill(0.0F);
    cells[2 * 4] = cells[2 * 4 + 1] = 50;
    cells[2 * (5 + 20)] = 4;
    const float score = 1 / (1 + (classes - 1) * std::exp(-4.0F));
    expect_result(format("YoloDetectionOutput 0={} 1=1 2=0.5 -23304=2,1.0,1.0", classes), {cells},
                  mat({1, 6}, {21, score, 0, 0, 0.5F, 1}));
}

TEST(Detection, YoloKeepsAScoreJustAboveTheThreshold) {
    for (int step = 0; step < 100; ++step) {
        const float gap = 0.03F * static_cast<float>(step), score = 0.5F / (1 + 2 * std::exp(-gap));
        expect_result(format("YoloDetectionOutput 0=3 1=1 2={} -23304=2,0.5,1", score * 0.9999F),
                      {mat({8, 1, 1}, {0, 0, 0, 0, 0, 0, -gap, -gap})}, mat({1, 6}, {1, score, 0.25F, 0, 0.75F, 1}));
    }
}

TEST(Detection, ProposalMovesTheBestAnchor) {
    Mat scores = allocate({18, 1, 1}), offsets = allocate({36, 1, 1});
    scores.fill(0.0F);
    offsets.fill(0.0F);
    elements(scores)[12] = 1;  // the square anchor of 128 pixels
    elements(offsets)[12] = 1;
    expect_result("Proposal 3=1", {scores, offsets, vec({60, 500, 1})}, mat({1, 1, 4}, {72, 0, 200, 59}));
}

std::vector<int> boxes_of(const std::vector<Candidate>& candidates) {
    std::vector<int> boxes(candidates.size());
    std::transform(candidates.begin(), candidates.end(), boxes.begin(), std::mem_fn(&Candidate::box));
    return boxes;
}

float overlap(const Rectangle& a, const Rectangle& b) {
    const float shared = std::max(std::min(a.right, b.right) - std::max(a.left, b.left), 0.0F) *
                         std::max(std::min(a.bottom, b.bottom) - std::max(a.top, b.top), 0.0F);
    return shared / (a.width() * a.height() + b.width() * b.height() - shared);
}

TEST(Detection, SuppressionMatchesComparingEveryPair) {
    Random random;
    for (const float threshold : {0.0F, 0.05F, 0.3F, 0.45F, 0.7F, 1.0F}) {
        std::vector<Rectangle> boxes;
        std::vector<Candidate> candidates;
        std::vector<int> want;
        for (int i = 0; i < 1500; ++i) {
            const float width = i % 500 == 499 ? INFINITY : std::exp(random.real(-4, -1));
            const auto box = boxes.emplace_back(
                Rectangle::around(random.real(), random.real(), width, std::exp(random.real(-4, -1))));
            candidates.push_back({1, i, 0});
            const auto covers = [&](int kept) { return std::isfinite(width) && overlap(boxes[kept], box) > threshold; };
            if (std::none_of(want.begin(), want.end(), covers)) want.push_back(i);
        }
        suppress(candidates, boxes, threshold);
        EXPECT_EQ(boxes_of(candidates), want) << threshold;
    }
}

TEST(Detection, KeepingAFewGivesTheStartOfTheWholeOrder) {
    Random random;
    std::vector<Candidate> all(1000);
    for (int i = 0; Candidate & candidate : all) candidate = {static_cast<float>(random.integer(0, 50)), i++, 0};
    std::vector<Candidate> few = all;
    keep_best(all);
    keep_best(few, 100);
    EXPECT_TRUE(std::is_sorted(all.begin(), all.end(), [](auto a, auto b) { return a.score > b.score; }));
    all.resize(100);
    EXPECT_EQ(boxes_of(few), boxes_of(all));
}

}  // namespace
}  // namespace dunnock::test
