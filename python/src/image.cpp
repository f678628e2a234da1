// Pixels to Mats: ncnn's from_pixels, and letterbox.
#include "dunnock/image.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <climits>

#include "bindings.h"
#include "image/pixels.h"

namespace dunnock::python {
namespace {

using image::Byte;

// The bytes of an object with the buffer protocol, which stay in place while this lives.
class ByteBuffer {
public:
    // With no stride, an array that is not contiguous is copied. With one, it may be rows that lie that far apart.
    ByteBuffer(nb::handle array, image::Stride stride) : view_(nb::steal(PyMemoryView_FromObject(array.ptr()))) {
        if (!view_.is_valid()) throw nb::python_error();
        require(buffer().itemsize == 1, "pixels are bytes, but this array's items have {}", buffer().itemsize);
        require(stride.value_or(0) >= 0, "the stride is {}, but cannot be negative", stride.value_or(0));
        size_ = buffer().len;
        if (PyBuffer_IsContiguous(&buffer(), 'C') != 0) return;
        if (!stride) {
            view_ = nb::steal(PyMemoryView_GetContiguous(view_.ptr(), PyBUF_READ, 'C'));
            if (!view_.is_valid()) throw nb::python_error();
            return;
        }
        Py_buffer row = buffer();
        --row.ndim, ++row.shape, ++row.strides, row.len /= buffer().shape[0];
        require(row.ndim > 0 && buffer().strides[0] == *stride && PyBuffer_IsContiguous(&row, 'C') != 0,
                "the array is not made of dense rows that lie {} bytes apart; leave out the stride", *stride);
        size_ = (buffer().shape[0] - 1) * *stride + row.len;
    }

    const Byte* data() const { return static_cast<const Byte*>(buffer().buf); }
    // The extent of an axis, or 0.
    int extent(int axis) const {
        return axis < buffer().ndim ? static_cast<int>(std::min<Py_ssize_t>(buffer().shape[axis], INT_MAX)) : 0;
    }

    // Fails unless such an image, at this offset, ends within the buffer.
    void check(const char* name, int w, int h, int channels, image::Stride stride, std::int64_t offset = 0) const {
        const image::Source rows = image::checked(name, data(), w, h, channels, stride);
        const std::int64_t needed = offset + rows.stride * (h - 1) + rows.row_bytes();
        require(rows.stride > 0 && needed <= size_, "the {} needs {} bytes, but the buffer has {}", name, needed,
                size_);
    }

private:
    Py_buffer& buffer() const { return *PyMemoryView_GET_BUFFER(view_.ptr()); }

    nb::object view_;
    Py_ssize_t size_ = 0;
};

PyMat from_pixels(nb::handle array, int type, int w, int h, image::Stride stride, std::array<int, 4> roi, int target_w,
                  int target_h) {
    const ByteBuffer pixels(array, stride);
    const int channels = image::channels_of(image::Conversion::of(type).from);
    pixels.check("image", w, h, channels, stride);
    const Mat mat = without_gil([&] {
        return Mat::from_pixels_roi_resize(pixels.data(), type, w, h, stride.value_or(w * channels), roi[0], roi[1],
                                           roi[2], roi[3], target_w, target_h);
    });
    if (mat.empty()) finish(Status::failed);
    return {mat, {}};
}

// Defines one of the four, whose arguments after the stride are `Rest`, with a stride and without.
template <typename... Rest, typename Make, typename... Names>
void def_from_pixels(nb::class_<PyMat>& mat, const char* name, const char* doc, Make make, Names... names) {
    mat.def_static(
        name,
        [make](nb::handle array, int type, int w, int h, int stride, Rest... rest, nb::handle /*allocator*/) {
            return make(array, type, w, h, stride, rest...);
        },
        "array"_a, "type"_a, "w"_a, "h"_a, "stride"_a, names..., nb::kw_only(), "allocator"_a = nb::none(), doc);
    mat.def_static(
        name,
        [make](nb::handle array, int type, int w, int h, Rest... rest, nb::handle /*allocator*/) {
            return make(array, type, w, h, image::Stride(), rest...);
        },
        "array"_a, "type"_a, "w"_a, "h"_a, names..., nb::kw_only(), "allocator"_a = nb::none(), doc);
}

void bind_from_pixels(nb::class_<PyMat>& mat) {
    nb::enum_<Mat::PixelType> types(mat, "PixelType", nb::is_arithmetic(),
                                    "A format of pixels, or a conversion between two.");
    types.value("PIXEL_CONVERT_SHIFT", Mat::PIXEL_CONVERT_SHIFT)
        .value("PIXEL_FORMAT_MASK", Mat::PIXEL_FORMAT_MASK)
        .value("PIXEL_CONVERT_MASK", Mat::PIXEL_CONVERT_MASK);
    const char* formats[] = {"RGB", "BGR", "GRAY", "RGBA", "BGRA"};
    for (int from = 0; from < 5; ++from) {
        for (int to = 0; to < 5; ++to) {
            const std::string name = format(from == to ? "PIXEL_{}" : "PIXEL_{}2{}", formats[from], formats[to]);
            types.value(name.c_str(), static_cast<Mat::PixelType>((from + 1) | (from == to ? 0 : to + 1)
                                                                                   << Mat::PIXEL_CONVERT_SHIFT));
        }
    }

    using image::Stride;
    def_from_pixels<>(mat, "from_pixels", "Planes of floats from 0 to 255, from interleaved bytes.",
                      [](nb::handle array, int type, int w, int h, Stride stride) {
                          return from_pixels(array, type, w, h, stride, {0, 0, w, h}, w, h);
                      });
    def_from_pixels<int, int>(
        mat, "from_pixels_resize", "As from_pixels, after a bilinear resize of the bytes.",
        [](nb::handle array, int type, int w, int h, Stride stride, int target_w, int target_h) {
            return from_pixels(array, type, w, h, stride, {0, 0, w, h}, target_w, target_h);
        },
        "target_width"_a, "target_height"_a);
    def_from_pixels<int, int, int, int>(
        mat, "from_pixels_roi", "As from_pixels, for a region of the image.",
        [](nb::handle array, int type, int w, int h, Stride stride, int x, int y, int roi_w, int roi_h) {
            return from_pixels(array, type, w, h, stride, {x, y, roi_w, roi_h}, roi_w, roi_h);
        },
        "roix"_a, "roiy"_a, "roiw"_a, "roih"_a);
    def_from_pixels<int, int, int, int, int, int>(
        mat, "from_pixels_roi_resize", "As from_pixels_resize, for a region of the image.",
        [](nb::handle array, int type, int w, int h, Stride stride, int x, int y, int roi_w, int roi_h, int target_w,
           int target_h) {
            return from_pixels(array, type, w, h, stride, {x, y, roi_w, roi_h}, target_w, target_h);
        },
        "roix"_a, "roiy"_a, "roiw"_a, "roih"_a, "target_width"_a, "target_height"_a);
}

struct PyImage {
    Image image;
    std::vector<ByteBuffer> planes;
};

using image::stride_or_dense;

PyImage photo(nb::handle array, int format, int w, int h, int stride) {
    const ByteBuffer pixels(array, stride_or_dense(stride));
    const int channels = image::channels_of(format);
    if (w == 0 && h == 0) {
        require(pixels.extent(1) > 0 && std::max(pixels.extent(2), 1) == channels && pixels.extent(3) == 0,
                "without w and h, format {} needs an array of shape (h, w, {})", format, channels);
        w = pixels.extent(1), h = pixels.extent(0);
    }
    pixels.check("image", w, h, channels, stride_or_dense(stride));
    return {Image::pixels(pixels.data(), format, w, h, stride), {pixels}};
}

template <Image (*Describe)(const Byte*, int, int, int)>
PyImage semi_planar(nb::handle array, int w, int h, int stride) {
    const ByteBuffer frame(array, stride_or_dense(stride));
    frame.check("Y plane", w, h, 1, stride_or_dense(stride));
    const Image image = Describe(frame.data(), w, h, stride);
    frame.check("frame", (w + 1) / 2, (h + 1) / 2, 2, stride_or_dense(image.chroma_stride),
                std::min(image.u, image.v) - image.data);
    return {image, {frame}};
}

PyImage planar(nb::handle y, nb::handle u, nb::handle v, int w, int h, int y_stride, int chroma_stride,
               int chroma_step) {
    const std::vector<ByteBuffer> planes{
        {y, stride_or_dense(y_stride)}, {u, stride_or_dense(chroma_stride)}, {v, stride_or_dense(chroma_stride)}};
    const Image image =
        Image::yuv420(planes[0].data(), planes[1].data(), planes[2].data(), w, h, y_stride, chroma_stride, chroma_step);
    planes[0].check("Y plane", w, h, 1, stride_or_dense(y_stride));
    const image::Source chroma = image::checked_chroma(image);
    planes[1].check("U plane", chroma.w, chroma.h, 1, static_cast<int>(chroma.stride));
    planes[2].check("V plane", chroma.w, chroma.h, 1, static_cast<int>(chroma.stride));
    return {image, planes};
}

std::pair<PyMat, Placement> letterboxed(const PyImage& source, int w, int h, int format, int orientation,
                                        bool keep_aspect, bool centred, int multiple, float pad,
                                        const std::vector<float>& mean, const std::vector<float>& norm) {
    const int channels = image::channels_of(format);
    const LetterboxOption option{w,
                                 h,
                                 format,
                                 orientation,
                                 keep_aspect,
                                 centred,
                                 multiple,
                                 pad,
                                 per_channel(mean, channels),
                                 per_channel(norm, channels)};
    std::pair<PyMat, Placement> result;
    finish(without_gil([&] { return letterbox(source.image, option, result.first.mat, &result.second); }));
    return result;
}

auto box_mapper(Placement::Box (Placement::*map)(Placement::Box) const) {
    return [map](const Placement& self, const std::array<float, 4>& corners) {
        const Placement::Box box = (self.*map)({corners[0], corners[1], corners[2], corners[3]});
        return nb::make_tuple(box.x0, box.y0, box.x1, box.y1);
    };
}

void bind_letterbox(nb::module_& module) {
    nb::class_<PyImage>(module, "Image", "A photo or a camera frame for letterbox. A stride of 0 means dense rows.")
        .def_static("pixels", photo, "array"_a, "format"_a, "w"_a = 0, "h"_a = 0, "stride"_a = 0,
                    "Interleaved bytes in a plain Mat.PixelType. The size defaults to the array's.")
        .def_static("nv21", semi_planar<Image::nv21>, "array"_a, "w"_a, "h"_a, "stride"_a = 0,
                    "A Y plane, then rows of V, U pairs.")
        .def_static("nv12", semi_planar<Image::nv12>, "array"_a, "w"_a, "h"_a, "stride"_a = 0,
                    "A Y plane, then rows of U, V pairs.")
        .def_static("yuv420", planar, "y"_a, "u"_a, "v"_a, "w"_a, "h"_a, "y_stride"_a = 0, "chroma_stride"_a = 0,
                    "chroma_step"_a = 1, "Three planes. chroma_step is the pixel stride of U and V: 1 or 2.");
    nb::class_<Placement>(module, "Placement", "Where letterbox put the picture.")
        .def("to_upright", box_mapper(&Placement::to_upright), "box"_a,
             "An (x0, y0, x1, y1) of the tensor, in the upright picture and clipped to it.")
        .def("to_stored", box_mapper(&Placement::to_stored), "box"_a,
             "An (x0, y0, x1, y1) of the tensor, in the image as it is stored and clipped to it.")
        .def_ro("left", &Placement::left)
        .def_ro("top", &Placement::top)
        .def_ro("w", &Placement::w)
        .def_ro("h", &Placement::h)
        .def_ro("upright_w", &Placement::upright_w)
        .def_ro("upright_h", &Placement::upright_h)
        .def_ro("orientation", &Placement::orientation);
    const LetterboxOption defaults;
    module.def("letterbox", letterboxed, "image"_a, "w"_a, "h"_a, nb::kw_only(), "format"_a = defaults.format,
               "orientation"_a = defaults.orientation, "keep_aspect"_a = defaults.keep_aspect,
               "centred"_a = defaults.centred, "multiple"_a = defaults.multiple, "pad"_a = defaults.pad,
               "mean"_a = nb::tuple(), "norm"_a = nb::tuple(),
               "Turns, scales, pads and normalises an image in one pass. Returns the tensor and its Placement.");
}

}  // namespace

void bind_image(nb::module_& module) {
    auto mat = nb::borrow<nb::class_<PyMat>>(nb::type<PyMat>());
    bind_from_pixels(mat);
    bind_letterbox(module);
}

}  // namespace dunnock::python
