// A Session's blobs on their way to and from a GPU.
#include <chrono>

#include "runtime/session.h"

namespace dunnock {
namespace {

template <typename Copy>
void cross(const char* name, const Mat& mat, std::vector<StepProfile>* profile, Copy copy) {
    const auto began = std::chrono::steady_clock::now();
    copy();
    if (profile == nullptr) return;
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - began;
    const auto bytes = static_cast<std::int64_t>(mat.total() * mat.n * mat.elemsize);
    profile->push_back({name, {}, to_text(Shape::of(mat)), 0, bytes, time.count()});
}

}  // namespace

graph::DeviceMemory& Session::device_memory() const {
    graph::Backend* backend = runtime_->backend(option);
    graph::DeviceMemory* memory = backend != nullptr ? backend->device_memory() : nullptr;
    if (memory == nullptr)
        fail("a tensor can stay on a GPU only with a GPU back end, not {}", device_choice_of(option));
    return *memory;
}

void Session::feed(int blob, const DeviceMat& value) {
    check_blob(blob);
    if (!value.empty()) {
        device_memory();
        const DeviceChoice home{value.backend, value.device_index};
        require(home == device_choice_of(option), "the tensor for {} is on {}, but the Extractor runs on {}",
                model().describe_blob(blob), home, device_choice_of(option));
    }
    feed(blob, value.shape.shape());
    values_[blob].device = value.data;
    fed_from_device_ = true;
}

DeviceMat Session::extract_on_device(int blob) {
    graph::DeviceMemory& memory = device_memory();
    compute({&blob, 1}, true);
    BlobValue& value = values_[blob];
    if (value.device.get() == nullptr && !value.mat.empty())
        cross("upload", value.mat, profile, [&] { value.device = memory.upload(value.mat); });
    DeviceMat result;
    result.shape = value.mat.shape();
    result.data = value.device;
    std::tie(result.backend, result.device_index) = device_choice_of(option);
    return result;
}

Mat Session::host_mat(int blob) {
    const auto found = values_.find(blob);
    if (found == values_.end()) return {};
    BlobValue& value = found->second;
    if (value.mat.data == nullptr && value.device.get() != nullptr) {
        Mat mat = allocate(Shape::of(value.mat));
        cross("download", mat, profile, [&] { device_memory().download(value.device, mat); });
        value.mat = std::move(mat);
    }
    return value.mat;
}

}  // namespace dunnock
