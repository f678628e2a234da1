#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <bitset>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/error.h"
#include "dunnock/dunnock.h"

// Here too a failure is a dunnock::Error, which Python receives as dunnock.Error.
namespace dunnock::python {

namespace nb = nanobind;
using namespace nb::literals;

struct PyMat {
    Mat mat;
    nb::object owner;  // of borrowed memory
};

// A Mat, or an array as Mat(array) takes it.
PyMat to_mat(nb::handle value);
nb::list to_list(const std::vector<Mat>& mats);
// A mean or norm for this many channels; null for an empty list.
const float* per_channel(const std::vector<float>& values, int channels);

// A DeviceMat, or another library's CUDA tensor. None for anything else.
std::optional<DeviceMat> to_device_mat(nb::handle value);
Backend backend_named(nb::handle name);

// ncnn's tuning switches are remembered, so that its scripts run, but the engine makes those choices itself.
struct PyOption : Option {
    std::bitset<32> switches_flipped;
    std::map<std::string_view, nb::object> hints;
};

// Any object with read(size) -> bytes. It takes the GIL when it needs it.
class PyReader final : public DataReader {
public:
    explicit PyReader(nb::handle source) : source_(source) {}
    std::size_t read(void* buffer, std::size_t size) const override;

private:
    nb::handle source_;
};

struct Registration {
    nb::object creator, destroyer;
};
// A layer_creator_func whose userdata is a Registration.
Layer* create_python_layer(void* registration);
// The Python object behind a custom layer, or a Layer that only describes a built-in one.
nb::object layer_object(const Layer& layer);

nb::object to_python(Extractor extractor);

// Names may hold any bytes; those that are not UTF-8 survive the round trip.
nb::str to_str(std::string_view text);
std::string from_str(nb::handle text);

// Issues the warnings that this thread has logged, then raises Error if the call failed. Otherwise returns 0.
int finish(const Status& status);
// For calls that return a bare code, whose message was only logged.
int finish(int code);

// For use in a catch block: passes a Python exception through the engine as an Error, and keeps it as the cause.
[[noreturn]] void carry(nb::python_error& error);

template <typename Work>
auto call_python(Work work) {
    const nb::gil_scoped_acquire gil;
    try {
        return work();
    } catch (nb::python_error& error) {
        carry(error);
    }
}

template <typename Work>
auto without_gil(Work work) {
    const nb::gil_scoped_release released;
    return work();
}

void bind_errors(nb::module_& module);
void bind_mat(nb::module_& module);
void bind_image(nb::module_& module);
void bind_mat_functions(nb::module_& module);
void bind_option(nb::module_& module);
void bind_device(nb::module_& module);
void bind_layer(nb::module_& module);
void bind_extractor(nb::module_& module);
void bind_net(nb::module_& module);

}  // namespace dunnock::python
