#include "array.h"

#include <array>
#include <memory>
#include <optional>

#include "core/convert.h"
#include "core/growing.h"
#include "core/shape.h"

namespace dunnock::python {
namespace {

struct Format {
    const char* code;
    DataType type;
};
constexpr std::array<Format, 5> formats{{{"f", DataType::float32},
                                         {"i", DataType::int32},
                                         {"e", DataType::float16},
                                         {"b", DataType::int8},
                                         {"l", DataType::int32}}};

std::optional<PyMat> borrow(nb::handle array, bool batched) {
    // A memoryview stops its source from being resized, which a plain reference would not.
    nb::object owner = nb::steal(PyMemoryView_FromObject(array.ptr()));
    if (!owner) {
        PyErr_Clear();
        return std::nullopt;
    }
    const Py_buffer& view = *PyMemoryView_GET_BUFFER(owner.ptr());
    const auto format = std::find_if(formats.begin(), formats.end(), [&](const Format& f) {
        return std::string_view(view.format) == f.code && view.itemsize == Py_ssize_t(size_of(f.type));
    });
    if (format == formats.end() || view.readonly != 0 || view.ndim == 0 || PyBuffer_IsContiguous(&view, 'C') == 0 ||
        reinterpret_cast<std::uintptr_t>(view.buf) % view.itemsize != 0) {
        return std::nullopt;
    }
    require(view.ndim <= (batched ? 5 : 4),
            "the array has {} axes, but a Mat has 4 at most, and a batch if batch_index names it", view.ndim);
    if (view.len == 0) return PyMat{};
    Shape shape = Shape().as(format->type);
    for (int axis = 0; axis < view.ndim; ++axis) shape = shape.appending(view.shape[axis]);
    if (batched) {
        shape.batch = shape[0];
        shape = shape.without(0);
    }
    return PyMat{wrap(shape, view.buf), std::move(owner)};
}

struct Export {
    PyMat source;
    std::array<Py_ssize_t, 5> extents{}, strides{};
};

}  // namespace

nb::object array_helper(const char* name) { return nb::module_::import_("dunnock._arrays").attr(name); }

PyMat from_array(nb::handle array, int batch_index) {
    const bool batched = batch_index != no_batch;
    std::optional<PyMat> result = batched ? std::nullopt : borrow(array, false);
    if (!result)
        result =
            borrow(array_helper("to_dense")(array, batched ? nb::cast(batch_index) : nb::object(nb::none())), batched);
    if (!result) fail("the array could not be converted");
    return std::move(*result);
}

PyMat to_mat(nb::handle value) {
    return nb::isinstance<PyMat>(value) ? nb::cast<PyMat>(value) : from_array(value, no_batch);
}

nb::list to_list(const std::vector<Mat>& mats) {
    nb::list list;
    for (const Mat& mat : mats) list.append(PyMat{mat, {}});
    return list;
}

int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept try {
    require(nb::inst_ready(self), "the Mat is not initialised");
    auto kept = std::make_unique<Export>(Export{*nb::inst_ptr<PyMat>(self)});
    Mat& mat = kept->source.mat;
    mat = without_gaps(mat);
    if (mat.type == DataType::bfloat16) mat = converted(mat);  // NumPy has no such type
    int rank = 1;
    if (!mat.empty()) {
        const Shape shape = mat.n > 1 ? Shape::of(mat).inserting(0, mat.n) : Shape::of(mat);
        rank = shape.rank();
        std::copy(shape.begin(), shape.end(), kept->extents.begin());
    }
    require(rank == 1 || (flags & PyBUF_F_CONTIGUOUS) != PyBUF_F_CONTIGUOUS, "a Mat is not in Fortran order");
    const DataType type = mat.empty() ? DataType::float32 : mat.type;
    auto bytes = static_cast<Py_ssize_t>(size_of(type));
    for (int axis = rank - 1; axis >= 0; --axis) {
        kept->strides[axis] = bytes;
        bytes *= kept->extents[axis];
    }
    PyBuffer_FillInfo(view, self, mat.empty() ? kept.get() : mat.data, bytes, 0, flags);
    if ((flags & PyBUF_ND) == PyBUF_ND) {
        const auto* format =
            std::find_if(formats.begin(), formats.end(), [&](const Format& f) { return f.type == type; });
        if (view->format != nullptr) view->format = const_cast<char*>(format->code);
        view->itemsize = kept->strides[rank - 1];
        view->ndim = rank;
        view->shape = kept->extents.data();
        view->strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? kept->strides.data() : nullptr;
    }
    view->internal = kept.release();
    return 0;
} catch (const std::exception& error) {
    view->obj = nullptr;
    PyErr_SetString(PyExc_BufferError, error.what());
    return -1;
}

void release_buffer(PyObject* /*self*/, Py_buffer* view) noexcept { delete static_cast<Export*>(view->internal); }

}  // namespace dunnock::python
