// ncnn's free functions on Mats. Those that only move or convert elements call a kernel; the others plan a layer.
#include "core/convert.h"
#include "core/growing.h"
#include "core/limits.h"
#include "core/unpacked.h"
#include "dunnock/image.h"
#include "graph/passes/passes.h"
#include "image/pixels.h"
#include "layer/cpu/backend.h"
#include "layer/cpu/kernels.h"
#include "layer/cpu/tiers.h"
#include "layer/registry.h"
#include "layer/shape/border.h"
#include "model/loader.h"
#include "model/modelbin.h"

namespace dunnock {
namespace image {
namespace {

// Sets `dst` to work(src). After a failure it is empty, unless it is `src`.
template <typename Work>
void derive(const char* function, const Mat& src, Mat& dst, const Option& opt, Work work) {
    const Status status = attempt(function, [&] {
        require(!src.empty(), "the source is empty");
        require_unpacked(src);
        require(opt.num_threads >= 1 && opt.num_threads <= limits::threads,
                "num_threads is {}, but must be from 1 to {}", opt.num_threads, limits::threads);
        dst = work(without_gaps(src));
    });
    if (status != Status::ok && &dst != &src) dst.release();
}

// A small Mat does not repay waking threads.
int threads_for(const Mat& mat, const Option& opt) { return mat.total() * mat.n < 1 << 16 ? 1 : opt.num_threads; }

// Calls work(0) to work(count - 1).
template <typename Work>
void share_out(int count, const Mat& result, const Option& opt, const Work& work) {
    if (threads_for(result, opt) == 1) {
        for (int i = 0; i < count; ++i) work(i);
        return;
    }
#pragma omp parallel for num_threads(opt.num_threads)
    for (int i = 0; i < count; ++i) work(i);
}

std::byte* element_at(const Mat& mat, Index index) { return static_cast<std::byte*>(mat.data) + index * mat.elemsize; }

// Planes, rows and columns. The planes are the channels of rank 3 and the depth of rank 4.
using Triple = std::array<int, 3>;

// A Mat as equal boxes, one after another.
struct Boxes {
    explicit Boxes(const Mat& mat)
        : count(mat.n * (mat.dims == 4 ? mat.c : 1)), extent{mat.dims == 4 ? mat.d : mat.c, mat.h, mat.w} {}

    Index pitch(int axis) const { return axis == 2 ? 1 : Index{extent[2]} * (axis == 1 ? 1 : extent[1]); }
    Index offset(int box, const Triple& at) const {
        return (Index{box} * extent[0] + at[0]) * pitch(0) + at[1] * pitch(1) + at[2];
    }

    int count;
    Triple extent;
};

// Zeroes the margins of the axes that a Mat of this rank lacks, and gives them by its own axes.
ByAxis margins_at_rank(Triple& margins, int rank) {
    std::fill(margins.begin(), margins.end() - std::min(rank, 3), 0);
    return NamedAxes{margins[2], margins[1], margins[0], rank == 4 ? 0 : margins[0]}.at_rank(rank);
}

Mat with_border(const Mat& src, Triple before, Triple after, int type, float value, const Option& opt) {
    require(type >= BORDER_CONSTANT && type <= BORDER_REFLECT,
            "the type is {}, but must be 0 (constant), 1 (replicate) or 2 (reflect)", type);
    const auto border = static_cast<Border>(type);
    const Shape shape =
        padded_shape(Shape::of(src), margins_at_rank(before, src.dims), margins_at_rank(after, src.dims), border);
    if (shape == Shape::of(src)) return src;
    Mat dst = allocate(shape);
    std::uint32_t constant = 0;
    store_element(&constant, src.type, 0, value);

    const Boxes in(src), out(dst);
    const auto copy = cpu::best_kernels().copy;
    const int size = static_cast<int>(src.elemsize), height = in.extent[1], width = out.extent[2];
    const Index step = border == Border::reflect ? -1 : 0;
    share_out(out.count * out.extent[0], dst, opt, [&](int index) {
        const int box = index / out.extent[0], z = index % out.extent[0];
        const int plane = border_source(border, z - before[0], in.extent[0]);
        const auto at = [&](int y, int x) { return element_at(dst, out.offset(box, {z, y, x})); };
        const auto fill = [&](int y, int x, int rows, int columns) {
            copy(size, {{1, rows, columns}, {}, {0, width, 1}}, &constant, at(y, x));
        };
        if (plane < 0) return fill(0, 0, out.extent[1], width);
        copy(size, {{1, height, src.w}, {0, src.w, 1}, {0, width, 1}}, element_at(src, in.offset(box, {plane, 0, 0})),
             at(before[1], before[2]));
        // The sides are made from the middle, and then the top and the bottom from whole rows.
        for (const auto& [x, columns] : {std::pair{0, before[2]}, {width - after[2], after[2]}}) {
            if (columns == 0) continue;
            const int source = border_source(border, x - before[2], src.w);
            source < 0 ? fill(before[1], x, height, columns)
                       : copy(size, {{1, height, columns}, {0, width, step}, {0, width, 1}},
                              at(before[1], before[2] + source), at(before[1], x));
        }
        for (const auto& [y, rows] : {std::pair{0, before[1]}, {before[1] + height, after[1]}}) {
            if (rows == 0) continue;
            const int source = border_source(border, y - before[1], height);
            source < 0 ? fill(y, 0, 1, rows * width)
                       : copy(size, {{1, rows, width}, {0, step * width, 1}, {0, width, 1}}, at(before[1] + source, 0),
                              at(y, 0));
        }
    });
    return dst;
}

Mat without_border(const Mat& src, Triple before, Triple after, const Option& opt) {
    const ByAxis first = margins_at_rank(before, src.dims), last = margins_at_rank(after, src.dims);
    Shape shape = Shape::of(src);
    for (int axis = 0; axis < src.dims; ++axis) {
        const std::int64_t left = std::int64_t{shape[axis]} - first[axis] - last[axis];
        require(first[axis] >= 0 && last[axis] >= 0 && left > 0, "{} and {} elements cannot be cut from axis {} of {}",
                first[axis], last[axis], axis, Shape::of(src));
        shape = shape.with(axis, left);
    }
    if (shape == Shape::of(src)) return src;
    Mat dst = allocate(shape);
    const Boxes in(src), out(dst);
    const auto copy = cpu::best_kernels().copy;
    share_out(out.count * out.extent[0], dst, opt, [&](int index) {
        const int box = index / out.extent[0], z = index % out.extent[0];
        copy(static_cast<int>(src.elemsize), {{1, dst.h, dst.w}, {0, src.w, 1}, {0, dst.w, 1}},
             element_at(src, in.offset(box, {before[0] + z, before[1], before[2]})),
             element_at(dst, out.offset(box, {z, 0, 0})));
    });
    return dst;
}

constexpr int piece = 1 << 14;  // elements that a thread converts at a time

// As in ncnn, `from` says how to read the bits.
void cast(const Mat& src, Mat& dst, DataType from, DataType to, const Option& opt) {
    derive("cast", src, dst, opt, [&](const Mat& in) {
        require(in.elemsize == size_of(from), "the source is {}, not {}", in.type, from);
        Mat out = allocate(Shape::of(in).as(to));
        const cpu::Kernels& table = cpu::best_kernels();
        const auto total = static_cast<int>(in.total() * in.n);
        share_out(divide_up(total, piece), out, opt, [&](int index) {
            const int first = index * piece, count = std::min(piece, total - first);
            if (to == DataType::float32)
                return table.widen(from, {element_at(in, first), 0}, {out.row(0) + first, 0}, 1, count);
            table.narrow(to, {in.row(0) + first, 0}, {element_at(out, first), 0}, 1, count);
        });
        return out;
    });
}

// As in the layer, a vector uses only the first scale.
Mat quantized(const Mat& src, const Mat& scales, const Option& opt) {
    const Shape shape = Shape::of(src);
    const int slices = src.dims > 1 && scales.total() > 1 ? shape[0] : 1;
    require(src.type == DataType::float32, "the source is {}, not float32", src.type);
    require(!scales.empty() && scales.type == DataType::float32 && scales.total() >= static_cast<std::size_t>(slices),
            "the scales are {} of {}, but {} needs 1 or {} of float32", Shape::of(scales), scales.type, shape,
            shape[0]);
    Mat dst = allocate(shape.as(DataType::int8));
    const auto quantize = cpu::best_kernels().quantize;
    const int length = static_cast<int>(src.total()) / slices, pieces = divide_up(length, piece);
    share_out(src.n * slices * pieces, dst, opt, [&](int index) {
        const int slice = index / pieces, within = index % pieces * piece, first = slice * length + within;
        quantize({src.row(0) + first, 0}, {&scales[slice % slices], 0, 0}, {dst.row<std::int8_t>(0) + first, 0}, 1,
                 std::min(piece, length - within));
    });
    return dst;
}

// Runs a built-in layer of one input and one output on the cpu back end. Empty weights are left out.
Mat planned(const char* type, const ParamDict& params, std::vector<Mat> weights, const Mat& src, const Option& opt) {
    const std::unique_ptr<Operator> op = Registry::builtin().create(type);
    load_parameters(*op, params);
    std::erase_if(weights, std::mem_fn(&Mat::empty));
    const ModelBinFromMatArray arrays(weights.data(), weights.size());
    ReaderFromModelBin reader(arrays);
    op->load_model(reader);

    const Shape from = Shape::of(src);
    Shape to;
    infer_checked(*op, {&from, 1}, {&to, 1});
    Mat dst = allocate(to);
    to.batch = 1;
    Builder builder;
    const Value in = builder.input(graph::View::dense(from), static_cast<int>(src.total()) * src.n);
    Value out;
    op->lower(builder, {&in, 1}, {&to, 1}, {&out, 1});
    builder.keep_dense(out);
    graph::Graph graph = std::move(builder).finish();
    graph::optimize(graph);
    Option option = opt;
    option.num_threads = threads_for(dst, opt);
    cpu::create_backend()->compile(graph, option)->run({&src, 1}, {&dst, 1}, nullptr);
    return dst;
}

void interpolate(const char* function, int kind, const Mat& src, Mat& dst, int w, int h, const Option& opt) {
    derive(function, src, dst, opt, [&](const Mat& in) {
        check_size("target", w, h);
        if (in.dims == 3 && in.w == w && in.h == h) return in;
        ParamDict params;
        params.set(0, kind), params.set(3, h), params.set(4, w);
        return planned("Interp", params, {}, in, opt);
    });
}

// Dequantize and Requantize have the sizes of their arrays as their first parameters.
void rescale(const char* function, const char* type, std::initializer_list<Mat> arrays, int activation,
             const Mat& activation_params, const Mat& src, Mat& dst, const Option& opt) {
    derive(function, src, dst, opt, [&](const Mat& in) {
        ParamDict params;
        params.set(3, activation), params.set(4, activation_params);
        for (int id = 0; const Mat& array : arrays)
            params.set(id++, array.empty() ? 0 : static_cast<int>(array.total()));
        return planned(type, params, arrays, in, opt);
    });
}

}  // namespace
}  // namespace image

void copy_make_border(const Mat& src, Mat& dst, int top, int bottom, int left, int right, int type, float v,
                      const Option& opt) {
    copy_make_border_3d(src, dst, top, bottom, left, right, 0, 0, type, v, opt);
}

void copy_make_border_3d(const Mat& src, Mat& dst, int top, int bottom, int left, int right, int front, int behind,
                         int type, float v, const Option& opt) {
    image::derive("copy_make_border", src, dst, opt, [&](const Mat& in) {
        return image::with_border(in, {front, top, left}, {behind, bottom, right}, type, v, opt);
    });
}

void copy_cut_border(const Mat& src, Mat& dst, int top, int bottom, int left, int right, const Option& opt) {
    copy_cut_border_3d(src, dst, top, bottom, left, right, 0, 0, opt);
}

void copy_cut_border_3d(const Mat& src, Mat& dst, int top, int bottom, int left, int right, int front, int behind,
                        const Option& opt) {
    image::derive("copy_cut_border", src, dst, opt, [&](const Mat& in) {
        return image::without_border(in, {front, top, left}, {behind, bottom, right}, opt);
    });
}

void resize_nearest(const Mat& src, Mat& dst, int w, int h, const Option& opt) {
    image::interpolate("resize_nearest", 1, src, dst, w, h, opt);
}

void resize_bilinear(const Mat& src, Mat& dst, int w, int h, const Option& opt) {
    image::interpolate("resize_bilinear", 2, src, dst, w, h, opt);
}

void resize_bicubic(const Mat& src, Mat& dst, int w, int h, const Option& opt) {
    image::interpolate("resize_bicubic", 3, src, dst, w, h, opt);
}

void flatten(const Mat& src, Mat& dst, const Option& opt) {
    image::derive("flatten", src, dst, opt, [](const Mat& in) { return in.reshape(static_cast<int>(in.total())); });
}

void convert_packing(const Mat& src, Mat& dst, int elempack, const Option& opt) {
    image::derive("convert_packing", src, dst, opt, [&](const Mat& in) {
        require(elempack >= 1, "elempack is {}, but must be at least 1", elempack);
        return in;
    });
}

void cast_float32_to_float16(const Mat& src, Mat& dst, const Option& opt) {
    image::cast(src, dst, DataType::float32, DataType::float16, opt);
}

void cast_float16_to_float32(const Mat& src, Mat& dst, const Option& opt) {
    image::cast(src, dst, DataType::float16, DataType::float32, opt);
}

void cast_int8_to_float32(const Mat& src, Mat& dst, const Option& opt) {
    image::cast(src, dst, DataType::int8, DataType::float32, opt);
}

void cast_float32_to_bfloat16(const Mat& src, Mat& dst, const Option& opt) {
    image::cast(src, dst, DataType::float32, DataType::bfloat16, opt);
}

void cast_bfloat16_to_float32(const Mat& src, Mat& dst, const Option& opt) {
    image::cast(src, dst, DataType::bfloat16, DataType::float32, opt);
}

void quantize_to_int8(const Mat& src, Mat& dst, const Mat& scale_data, const Option& opt) {
    image::derive("quantize_to_int8", src, dst, opt,
                  [&](const Mat& in) { return image::quantized(in, scale_data, opt); });
}

void dequantize_from_int32(const Mat& src, Mat& dst, const Mat& scale_data, const Mat& bias_data, const Option& opt) {
    image::rescale("dequantize_from_int32", "Dequantize", {scale_data, bias_data}, 0, Mat(), src, dst, opt);
}

void requantize_from_int32_to_int8(const Mat& src, Mat& dst, const Mat& scale_in_data, const Mat& scale_out_data,
                                   const Mat& bias_data, int activation_type, const Mat& activation_params,
                                   const Option& opt) {
    image::rescale("requantize_from_int32_to_int8", "Requantize", {scale_in_data, scale_out_data, bias_data},
                   activation_type, activation_params, src, dst, opt);
}

}  // namespace dunnock
