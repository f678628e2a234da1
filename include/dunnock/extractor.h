#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "dunnock/device.h"
#include "dunnock/mat.h"
#include "dunnock/option.h"
#include "dunnock/status.h"

#pragma push_macro("Status")
#undef Status

namespace dunnock {

class Runtime;
class Session;

// One step of a run: a kernel with the layers fused into it, a layer that ran on the host, or an "upload" or
// "download" between host and GPU.
struct StepProfile {
    std::string kernel;
    std::vector<std::string> layers;
    std::string shape;      // of the result
    std::int64_t macs = 0;  // of the plain definition, so Winograd can exceed the hardware's rate
    std::int64_t bytes = 0;
    double milliseconds = 0;
};

// What a run will need, worked out from the inputs' shapes alone.
struct Forecast {
    // One shape without data for each blob. Rank 0 where it depends on values or on an input that was not fed.
    std::vector<Mat> shapes;
    // Working memory and outputs of one run that extracts every output whose shape is known. Weights are not counted.
    std::size_t bytes = 0;
};

// The state of one inference. Use it from one thread at a time; any number may run on one Net at once.
// It keeps its model alive, so it may outlive the Net.
class DUNNOCK_API Extractor {
public:
    Extractor(const Extractor& other);
    Extractor(Extractor&& other) noexcept;
    Extractor& operator=(const Extractor& other);
    Extractor& operator=(Extractor&& other) noexcept;
    ~Extractor();

    // Feeds any blob, sharing the data, which is never written to. Results that depend on the blob are forgotten.
    Status input(const char* name, const Mat& value);
    Status input(int index, const Mat& value);

    // Computes any blob from those that have a value. `type` 0 widens int8 and 16-bit blobs to float32; 1 keeps them.
    Status extract(const char* name, Mat& out, int type = 0);
    Status extract(int index, Mat& out, int type = 0);
    // Several blobs in one plan.
    Status extract(const std::vector<std::string>& names, std::vector<Mat>& out);

    // The same for tensors that stay on the Extractor's GPU. A result keeps its type and is complete on return. The
    // Extractor shares its memory, so write to it only once the Extractor is cleared or gone.
    Status input(const char* name, const DeviceMat& value);
    Status input(int index, const DeviceMat& value);
    Status extract(const char* name, DeviceMat& out);
    Status extract(int index, DeviceMat& out);

    // Runs nothing, so the inputs may be shapes without data.
    Status forecast(Forecast& out);

    // Later extractions append their steps to `steps`, which slows them a little. Null stops that.
    void set_profile(std::vector<StepProfile>* steps);
    void set_light_mode(bool enable);
    void set_num_threads(int count);
    // Forgets every blob.
    void clear();

private:
    friend class Net;
    Extractor(std::shared_ptr<Runtime> runtime, const Option& option);

    std::unique_ptr<Session> session_;
};

}  // namespace dunnock

#pragma pop_macro("Status")
