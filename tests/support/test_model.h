#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "core/shape.h"
#include "dunnock/dunnock.h"

namespace dunnock::test {

// A .param and its .bin, written a layer and an array at a time. `format("0={} 1={}", a, b)` helps with parameters.
class TestModel {
public:
    TestModel() = default;
    // Whole lines, such as "ReLU act 1 1 x y".
    TestModel(std::initializer_list<std::string> lines);
    // One layer, from the Inputs in0, in1, ... to the blobs out0, out1, ...
    static TestModel single(const std::string& type, const std::string& params = "", int inputs = 1, int outputs = 1);

    TestModel& line(const std::string& text);
    TestModel& input(const std::string& blob) { return layer("Input", {}, {blob}); }
    // The layer is named after its type and position.
    TestModel& layer(const std::string& type, const std::vector<std::string>& inputs,
                     const std::vector<std::string>& outputs, const std::string& params = "");

    // Each appends an array to the weights, converting the values as its storage needs.
    TestModel& raw(const Mat& values);
    TestModel& tagged(const Mat& values, DataType storage = DataType::float32);
    TestModel& fp16(const Mat& values) { return tagged(values, DataType::float16); }
    TestModel& int8(const Mat& values) { return tagged(values, DataType::int8); }

    std::string param() const;
    const std::string& weights() const { return weights_; }
    // Set the Net's options and custom layers first.
    void load(Net& net) const;

private:
    void append(const Mat& values);

    std::string lines_, weights_;
    int layers_ = 0;
};

// "-23310=2,0.5,6" from id 10.
std::string array_param(int id, const std::vector<int>& items);
std::string array_param(int id, const std::vector<float>& items);

// Throws unless the call succeeded.
void check(const Status& status);

Option option_for(Backend backend, int threads = 1);
inline Option reference() { return option_for(Backend::reference); }

// Feeds the model's inputs in order, leaving empty ones unfed, and gives its outputs in order, as float32.
std::vector<Mat> run(const Net& net, const std::vector<Mat>& inputs);
std::vector<Mat> run(const TestModel& model, const std::vector<Mat>& inputs, const Option& option = reference());

// The kernels that give the last output, each followed by a semicolon.
std::string kernels_of(const TestModel& model, const std::vector<Mat>& inputs, const Option& option);
bool runs_kernel(const TestModel& model, const std::vector<Mat>& inputs, const Option& option,
                 const std::string& kernel);

// The message with which loading or running fails; empty when both succeed.
std::string failure_of(const TestModel& model, const std::vector<Mat>& inputs = {}, const Option& option = reference());

}  // namespace dunnock::test
