#include "support/test_model.h"

#include "core/convert.h"
#include "model/weight_stream.h"

namespace dunnock::test {
namespace {

std::vector<std::string> numbered(const std::string& stem, int count) {
    std::vector<std::string> names(count);
    for (int i = 0; i < count; ++i) names[i] = stem + std::to_string(i);
    return names;
}

template <typename T>
std::string counted_array(int id, const std::vector<T>& items) {
    std::string text = format("{}={}", -23300 - id, items.size());
    for (const T item : items) text += "," + to_text(item);
    return text;
}

}  // namespace

TestModel::TestModel(std::initializer_list<std::string> lines) {
    for (const std::string& text : lines) line(text);
}

TestModel TestModel::single(const std::string& type, const std::string& params, int inputs, int outputs) {
    TestModel model;
    for (const std::string& name : numbered("in", inputs)) model.input(name);
    return model.layer(type, numbered("in", inputs), numbered("out", outputs), params);
}

TestModel& TestModel::line(const std::string& text) {
    lines_ += text + "\n";
    ++layers_;
    return *this;
}

TestModel& TestModel::layer(const std::string& type, const std::vector<std::string>& inputs,
                            const std::vector<std::string>& outputs, const std::string& params) {
    std::string text = format("{} {}_{} {} {}", type, type, layers_, inputs.size(), outputs.size());
    for (const std::string& blob : inputs) text += " " + blob;
    for (const std::string& blob : outputs) text += " " + blob;
    return line(params.empty() ? text : text + " " + params);
}

void TestModel::append(const Mat& values) {
    weights_.append(static_cast<const char*>(values.data), values.total() * values.elemsize);
    weights_.resize(round_up(weights_.size(), 4));
}

TestModel& TestModel::raw(const Mat& values) {
    append(converted(values));
    return *this;
}

TestModel& TestModel::tagged(const Mat& values, DataType storage) {
    std::uint32_t tag = storage == DataType::int8      ? WeightStream::int8_tag
                        : storage == DataType::float16 ? WeightStream::float16_tag
                                                       : WeightStream::float32_tag;
    append(Mat(1, &tag));
    append(converted(values, storage));
    return *this;
}

// The blob count is only a capacity, even to ncnn.
std::string TestModel::param() const { return format("7767517\n{} {}\n{}", layers_, lines_.size() / 2, lines_); }

void TestModel::load(Net& net) const {
    check(net.load_param_mem(param().c_str()));
    const auto* cursor = reinterpret_cast<const unsigned char*>(weights_.data());
    const DataReaderFromMemory reader(cursor, weights_.size());
    check(net.load_model(reader));
    require(reader.remaining() == 0, "{} bytes of the weights were not read", reader.remaining());
}

std::string array_param(int id, const std::vector<int>& items) { return counted_array(id, items); }
std::string array_param(int id, const std::vector<float>& items) { return counted_array(id, items); }

void check(const Status& status) {
    if (status != Status::ok) throw Error(status.message(), status);
}

Option option_for(Backend backend, int threads) {
    Option option;
    option.backend = backend;
    option.num_threads = threads;
    return option;
}

std::vector<Mat> run(const Net& net, const std::vector<Mat>& inputs) {
    require(inputs.size() <= net.input_indexes().size(), "the model has {} inputs, but {} were given",
            net.input_indexes().size(), inputs.size());
    Extractor extractor = net.create_extractor();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].dims > 0) check(extractor.input(net.input_indexes()[i], inputs[i]));
    }
    std::vector<Mat> outputs;
    for (const int blob : net.output_indexes()) check(extractor.extract(blob, outputs.emplace_back()));
    return outputs;
}

std::vector<Mat> run(const TestModel& model, const std::vector<Mat>& inputs, const Option& option) {
    Net net;
    net.opt = option;
    model.load(net);
    return run(net, inputs);
}

std::string kernels_of(const TestModel& model, const std::vector<Mat>& inputs, const Option& option) {
    Net net;
    net.opt = option;
    model.load(net);
    Extractor extractor = net.create_extractor();
    std::vector<StepProfile> steps;
    extractor.set_profile(&steps);
    for (std::size_t i = 0; i < inputs.size(); ++i) check(extractor.input(net.input_indexes()[i], inputs[i]));
    Mat result;
    check(extractor.extract(net.output_indexes().back(), result));
    std::string names;
    for (const StepProfile& step : steps) names += step.kernel + ";";
    return names;
}

bool runs_kernel(const TestModel& model, const std::vector<Mat>& inputs, const Option& option,
                 const std::string& kernel) {
    return (";" + kernels_of(model, inputs, option)).find(";" + kernel + ";") != std::string::npos;
}

std::string failure_of(const TestModel& model, const std::vector<Mat>& inputs, const Option& option) {
    try {
        run(model, inputs, option);
    } catch (const Error& error) {
        return error.what();
    }
    return {};
}

}  // namespace dunnock::test
