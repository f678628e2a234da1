#pragma once

#include "support/support.h"

namespace dunnock::test {

// A seeded model of many layers whose blobs fan out and meet again, with inputs for it.
class RandomGraph {
public:
    // An `exact` graph has int8 layers, and only arithmetic that float32 does exactly, so no rounding tie can differ.
    RandomGraph(std::uint64_t seed, int layers, bool exact);

    TestModel model;
    std::vector<Mat> inputs;
    std::vector<std::string> blobs;

private:
    int pick_blob();
    int pick_like(const Shape& shape, int free_axis = -1);
    Mat values(const Shape& shape, float bound);
    // Adds the layer if its shape rule accepts it and its results are small.
    bool attempt(TestModel extended, const std::string& type, const std::vector<int>& in, const std::string& params,
                 int outputs = 1);

    void add_convolution(int x);
    void add_product(int x);
    void add_pointwise(int x);
    void add_movement(int x);
    void add_statistic(int x);

    Random random_;
    bool exact_;
    std::vector<Shape> shapes_;
};

}  // namespace dunnock::test
