// GPUs, and tensors that stay on one.
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "core/shape.h"

namespace dunnock::python {
namespace {

constexpr nb::dlpack::dtype dtype_of(DataType type) {
    using Code = nb::dlpack::dtype_code;
    const Code code = type == DataType::bfloat16                          ? Code::Bfloat
                      : type == DataType::int32 || type == DataType::int8 ? Code::Int
                                                                          : Code::Float;
    return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(type)), 1};
}

std::vector<std::size_t> extents_of(const DeviceMat& tensor) {
    const Shape shape =
        tensor.shape.n > 1 ? Shape::of(tensor.shape).inserting(0, tensor.shape.n) : Shape::of(tensor.shape);
    return {shape.begin(), shape.end()};
}

nb::object to_dlpack(const DeviceMat& tensor) {
    require(tensor.backend == Backend::cuda && !tensor.empty(), "only a DeviceMat with data on cuda has a DLPack form");
    const std::vector<std::size_t> extents = extents_of(tensor);
    return nb::ndarray<nb::array_api>(tensor.data.get(), extents.size(), extents.data(), nb::cast(tensor), nullptr,
                                      dtype_of(tensor.shape.type), nb::device::cuda::value, tensor.device_index)
        .cast();
}

bool is_on_cuda(nb::handle value) {
    return nb::hasattr(value, "__dlpack_device__") &&
           nb::cast<int>(nb::int_(value.attr("__dlpack_device__")()[0])) == nb::device::cuda::value;
}

DeviceMat from_dlpack(nb::handle source, bool batched) {
    using Array = nb::ndarray<nb::ro, nb::c_contig, nb::device::cuda>;
    Array array;
    // The producer makes CUDA's default stream, which is number 1, wait for its work. Every run waits for that stream.
    require(is_on_cuda(source) && nb::try_cast(source.attr("__dlpack__")("stream"_a = 1), array, false),
            "expected a contiguous CUDA tensor with __dlpack__, but this {} is not one", nb::inst_name(source).c_str());
    constexpr std::array types{DataType::float32, DataType::int32, DataType::float16, DataType::bfloat16,
                               DataType::int8};
    const auto* type =
        std::find_if(types.begin(), types.end(), [&](DataType t) { return dtype_of(t) == array.dtype(); });
    require(type != types.end(), "a tensor on a GPU must hold float32, float16, bfloat16, int32 or int8");
    const std::size_t first = batched ? 1 : 0;
    require(array.ndim() > first && array.ndim() <= first + 4,
            "the tensor has {} axes, but a blob has from 1 to 4, after its batch if batched=True", array.ndim());
    if (array.size() == 0) return {};
    Shape shape = Shape().as(*type);
    for (std::size_t axis = 0; axis < array.ndim(); ++axis) shape = shape.appending(array.shape_ptr()[axis]);
    if (batched) {
        shape.batch = shape[0];
        shape = shape.without(0);
    }
    DeviceMat tensor(wrap(shape, nullptr), nullptr, array.device_id());
    // nanobind takes the GIL to let go of an array.
    tensor.data = {std::make_shared<Array>(array), const_cast<void*>(array.data())};
    return tensor;
}

}  // namespace

std::optional<DeviceMat> to_device_mat(nb::handle value) {
    if (nb::isinstance<PyMat>(value)) return std::nullopt;
    if (nb::isinstance<DeviceMat>(value)) return nb::cast<DeviceMat>(value);
    return is_on_cuda(value) ? std::optional(from_dlpack(value, false)) : std::nullopt;
}

void bind_device(nb::module_& module) {
    nb::class_<DeviceInfo>(module, "DeviceInfo")
        .def_prop_ro("name", [](const DeviceInfo& self) { return to_str(self.name); })
        .def_ro("memory_bytes", &DeviceInfo::memory_bytes)
        .def_ro("software", &DeviceInfo::software);
    nb::class_<DeviceMat>(module, "DeviceMat")
        .def(nb::init<>())
        .def(
            "__init__",
            [](DeviceMat* self, nb::handle source, bool batched) {
                new (self) DeviceMat(from_dlpack(source, batched));
            },
            "tensor"_a, "batched"_a = false)
        .def("empty", &DeviceMat::empty)
        .def_prop_ro("shape", [](const DeviceMat& self) { return nb::tuple(nb::cast(extents_of(self))); })
        .def("__dlpack__", [](const DeviceMat& self,
                              const nb::kwargs& wishes) { return to_dlpack(self).attr("__dlpack__")(**wishes); })
        .def("__dlpack_device__", [](const DeviceMat& self) { return to_dlpack(self).attr("__dlpack_device__")(); });
    module.def("list_devices", [](nb::handle backend) { return list_devices(backend_named(backend)); });
    module.def("best_backend", [] { return name_of(best_backend()); });
}

}  // namespace dunnock::python
