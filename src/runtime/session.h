#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "runtime/runtime.h"

namespace dunnock {

// An Extractor's state: the blobs that have a value, and the work that gives one to others.
//
// Only the ancestors of a wanted blob run. A plan also keeps each blob that a layer outside it has yet to read, so the
// next extraction goes on from there. Host layers cut the work into several plans by the same rule.
class Session {
public:
    Session(std::shared_ptr<Runtime> runtime, const Option& option) : option(option), runtime_(std::move(runtime)) {}

    const Model& model() const { return runtime_->model(); }

    void feed(int blob, const Mat& value);
    // The caller may change the Mats that it gets.
    // When `raw`, a KV cache comes as a growing Mat, which it must leave alone.
    std::vector<Mat> extract(std::span<const int> blobs, bool raw = false);
    void feed(int blob, const DeviceMat& value);
    DeviceMat extract_on_device(int blob);
    // Also adds the multiply-adds of the plan to `macs`, unless that is null.
    Forecast forecast(std::int64_t* macs = nullptr);
    // As float32, unless it is int32.
    Mat widened(const Mat& mat) const;
    void clear();

    Option option;
    std::vector<StepProfile>* profile = nullptr;

private:
    void check_blob(int blob) const;
    const BlobValue* find(int blob) const;
    bool is_awaited(int blob) const;
    void forget_descendants(int blob);

    // The layers between the blobs that have values and `blobs`, which are marked as visited.
    Request trace(std::span<const int> blobs);
    void require_fed(const Request& request) const;
    // Gives the blobs values, laid out densely. `on_device` says where the caller wants them.
    void compute(std::span<const int> blobs, bool on_device);
    // The same by one traced request.
    void compute_dense(std::span<const int> blobs, Request request, bool on_device = false);
    // Brings a dense value to the host if it is only on the device. Empty when the blob has none.
    Mat host_mat(int blob);
    graph::DeviceMemory& device_memory() const;
    void run_on_host(int layer);
    bool extends_cache(int layer) const;
    void run_apart(const ModelLayer& layer);
    Mat hand_over(int blob, bool raw, bool may_forget);
    bool is_growing(int blob) const;
    bool plans_on_host() const;
    void release(int blob);
    void record(const Request& request, const Program& program, const std::vector<graph::StepTime>& times) const;

    std::shared_ptr<Runtime> runtime_;
    std::unordered_map<int, BlobValue> values_;
    std::vector<int> wanted_;    // by the extraction in progress, sorted
    std::vector<char> has_run_;  // by layer
    std::vector<int> layer_visit_, blob_visit_, to_trace_;
    int visit_ = 0;
    bool fed_from_device_ = false;
};

}  // namespace dunnock
