#include <nanobind/stl/vector.h>

#include "array.h"
#include "core/convert.h"
#include "core/shape.h"

namespace dunnock::python {
namespace {

// NumPy's integers count, but not its arrays, which also have __index__.
bool is_extent(nb::handle value) { return PyIndex_Check(value.ptr()) != 0 && PySequence_Check(value.ptr()) == 0; }

// From ncnn's w[, h[, [d,] c]], loose or in a tuple. Any extent of 0 gives the empty tensor.
Shape shape_from(const nb::tuple& args) {
    const nb::tuple extents =
        args.size() == 1 && nb::isinstance<nb::tuple>(args[0]) ? nb::borrow<nb::tuple>(args[0]) : args;
    require(extents.size() <= 4, "a Mat has 4 extents at most, not {}", extents.size());
    Shape shape;
    for (const nb::handle item : extents) {
        const Py_ssize_t extent = PyNumber_AsSsize_t(item.ptr(), nullptr);
        if (PyErr_Occurred() != nullptr) throw nb::python_error();
        if (extent == 0) return {};
        shape = shape.inserting(0, extent);
    }
    return shape;
}

// ncnn's argument, which is ignored.
using Allocator = nb::handle;

PyMat make_batch(Shape shape, int batch) {
    require(batch >= 1, "a batch has at least 1 sample, not {}", batch);
    shape.batch = batch;
    return {allocate(shape), {}};
}

PyMat make(Shape shape, int elemsize, int elempack, int batch) {
    require(elemsize == 1 || elemsize == 2 || elemsize == 4, "elemsize is 1, 2 or 4, not {}", elemsize);
    require(elempack == 1, "a Mat is never packed, so elempack is 1, not {}", elempack);
    shape.type = elemsize == 4 ? DataType::float32 : elemsize == 2 ? DataType::float16 : DataType::int8;
    return make_batch(shape, batch);
}

PyMat construct(const nb::args& args, int batch_index, int elemsize, int elempack) {
    if (args.size() == 0 || is_extent(args[0]) || nb::isinstance<nb::tuple>(args[0])) {
        return make(shape_from(args), elemsize, elempack, 1);
    }
    if (args.size() > 2) throw nb::type_error("Mat takes extents, or an array and a batch_index");
    if (args.size() == 2 && !nb::try_cast(args[1], batch_index)) throw nb::type_error("batch_index is an int");
    return batch_index == no_batch ? to_mat(args[0]) : from_array(args[0], batch_index);
}

PyMat copy_of(const PyMat& source) {
    PyMat copy{source.mat.clone(), {}};
    if (copy.mat.empty() && !source.mat.empty()) throw Error("out of memory", Status::out_of_memory);
    return copy;
}

PyMat reshape(const PyMat& self, const nb::args& args, Allocator /*unused*/) {
    Shape shape = shape_from(args).as(self.mat.type);
    shape.batch = self.mat.n;
    require(!shape.empty() && shape.count() == Shape::of(self.mat).count(), "{} cannot be reshaped to {}",
            Shape::of(self.mat), shape);
    PyMat result{self.mat.reshape(shape.w(), shape.h(), shape.d(), shape.c()), self.owner};
    result.mat.dims = shape.rank();
    return result;
}

template <typename... Args>
auto view(Mat (Mat::*part)(Args...) const) {
    return [part](const PyMat& self, Args... args) {
        PyMat result{(self.mat.*part)(args...), self.owner};
        if (result.mat.dims == 0) throw nb::index_error(format("that is outside {}", Shape::of(self.mat)).c_str());
        return result;
    };
}

std::ptrdiff_t element_index(const Mat& mat, std::ptrdiff_t index) {
    const std::ptrdiff_t count = mat.empty() ? 0 : std::ssize(elements(mat));
    if (index < -count || index >= count) throw nb::index_error(format("element {} of {}", index, count).c_str());
    return index < 0 ? index + count : index;
}

void normalize(PyMat& self, const std::vector<float>& mean, const std::vector<float>& norm) {
    require(self.mat.type == DataType::float32, "only a float32 Mat can be normalised, not {}", self.mat.type);
    self.mat.substract_mean_normalize(per_channel(mean, self.mat.c), per_channel(norm, self.mat.c));
}

template <typename T>
auto field(T Mat::*member) {
    return [member](const PyMat& self) { return self.mat.*member; };
}

}  // namespace

const float* per_channel(const std::vector<float>& values, int channels) {
    require(values.empty() || std::ssize(values) >= channels, "{} values were given for {} channels", values.size(),
            channels);
    return values.empty() ? nullptr : values.data();
}

void bind_mat(nb::module_& module) {
    static const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)},
                                        {Py_bf_releasebuffer, reinterpret_cast<void*>(release_buffer)},
                                        {0, nullptr}};
    const auto allocator = "allocator"_a = nb::none();
    nb::class_<PyMat>(module, "Mat", nb::type_slots(slots),
                      "A tensor. Mat(w, h, c) allocates one, and Mat(array) takes NumPy's order.")
        .def(
            "__init__",
            [](PyMat* self, const nb::args& args, int batch_index, int elemsize, int elempack, Allocator /*unused*/) {
                new (self) PyMat(construct(args, batch_index, elemsize, elempack));
            },
            "args"_a, "batch_index"_a = no_batch, "elemsize"_a = 4, "elempack"_a = 1, allocator)
        .def(
            "create",
            [](PyMat& self, const nb::args& args, int elemsize, int elempack, int n, Allocator /*unused*/) {
                self = make(shape_from(args), elemsize, elempack, n);
            },
            "args"_a, "elemsize"_a = 4, "elempack"_a = 1, "n"_a = 1, allocator)
        .def(
            "create_like",
            [](PyMat& self, const PyMat& like, int n, Allocator /*unused*/) {
                self = make_batch(Shape::of(like.mat), n);
            },
            "m"_a, "n"_a, allocator)
        .def(
            "create_like",
            [](PyMat& self, const PyMat& like, Allocator /*unused*/) {
                self = {allocate(Shape::of(like.mat)), {}};
            },
            "m"_a, allocator)
        .def("addref", [](const PyMat& /*self*/) {})
        .def("release", [](PyMat& self) { self = {}; })
        .def(
            "clone", [](const PyMat& self, Allocator /*unused*/) { return copy_of(self); }, allocator)
        .def(
            "clone_from", [](PyMat& self, nb::handle other, Allocator /*unused*/) { self = copy_of(to_mat(other)); },
            "mat"_a, allocator)
        .def("reshape", reshape, "args"_a, allocator)
        .def(
            "fill", [](PyMat& self, float value) { self.mat.fill(value); }, "v"_a)
        .def("substract_mean_normalize", normalize, "mean"_a, "norm"_a)
        .def(
            "numpy",
            [](nb::pointer_and_handle<PyMat> self, const nb::str& format, int batch_index) {
                return array_helper("to_numpy")(self.h, format,
                                                batch_index == no_batch ? nb::none() : nb::cast(batch_index));
            },
            "format"_a = "", "batch_index"_a = no_batch)
        .def("empty", [](const PyMat& self) { return self.mat.empty(); })
        .def("total", [](const PyMat& self) { return self.mat.total(); })
        .def("elembits", [](const PyMat& self) { return self.mat.elembits(); })
        .def("shape",
             [](const PyMat& self) {
                 return PyMat{self.mat.shape(), {}};
             })
        .def("batch", view(&Mat::batch))
        .def("channel", view(&Mat::channel))
        .def("depth", view(&Mat::depth))
        .def("batch_range", view(&Mat::batch_range))
        .def("channel_range", view(&Mat::channel_range))
        .def("depth_range", view(&Mat::depth_range))
        .def("row_range", view(&Mat::row_range))
        .def("range", view(&Mat::range))
        .def("row",
             [](const PyMat& self, int y) {
                 const PyMat row{view(&Mat::row_range)(self, y, 1).mat.reshape(self.mat.w), self.owner};
                 return nb::steal(PyMemoryView_FromObject(nb::cast(row).ptr()));
             })
        .def("__len__", field(&Mat::w))
        .def("__getitem__",
             [](const PyMat& self, std::ptrdiff_t index) {
                 const std::ptrdiff_t at = element_index(self.mat, index);
                 if (self.mat.type == DataType::int32) return nb::cast(elements<std::int32_t>(self.mat)[at]);
                 return nb::cast(load_element(self.mat.data, self.mat.type, at));
             })
        .def("__setitem__",
             [](PyMat& self, std::ptrdiff_t index, float value) {
                 store_element(self.mat.data, self.mat.type, element_index(self.mat, index), value);
             })
        .def(
            "__repr__",
            [](const PyMat& self) { return to_str(format("<dunnock.Mat {} {}>", Shape::of(self.mat), self.mat.type)); })
        .def_prop_ro("allocator", [](const PyMat& /*self*/) { return nb::none(); })
        .def_prop_ro("dims", field(&Mat::dims))
        .def_prop_ro("w", field(&Mat::w))
        .def_prop_ro("h", field(&Mat::h))
        .def_prop_ro("d", field(&Mat::d))
        .def_prop_ro("c", field(&Mat::c))
        .def_prop_ro("n", field(&Mat::n))
        .def_prop_ro("cstep", field(&Mat::cstep))
        .def_prop_ro("elemsize", field(&Mat::elemsize))
        .def_prop_ro("elempack", field(&Mat::elempack));
}

}  // namespace dunnock::python
