#include "dunnock/mat.h"

#include <cstring>
#include <utility>

#include "core/block.h"
#include "core/convert.h"
#include "core/growing.h"
#include "core/limits.h"

namespace dunnock {
namespace {

bool within(int first, int count, int extent) { return first >= 0 && count > 0 && count <= extent - first; }

}  // namespace

Mat::Mat(const Mat& other) {
    if (other.refcount != nullptr) __atomic_add_fetch(other.refcount, 1, __ATOMIC_RELAXED);
    assign_fields(other);
}

Mat::Mat(Mat&& other) noexcept {
    assign_fields(other);
    other.refcount = nullptr;
    if (dims != 0 || data != nullptr) other.release();
}

Mat& Mat::operator=(const Mat& other) {
    if (this == &other) return *this;
    if (other.refcount != nullptr) __atomic_add_fetch(other.refcount, 1, __ATOMIC_RELAXED);
    release();
    assign_fields(other);
    return *this;
}

Mat& Mat::operator=(Mat&& other) noexcept {
    if (this == &other) return *this;
    release();
    assign_fields(other);
    other.refcount = nullptr;
    other.release();
    return *this;
}

inline void Mat::assign_fields(const Mat& other) {
    data = other.data, refcount = other.refcount, elemsize = other.elemsize, elempack = other.elempack,
    type = other.type;
    dims = other.dims, w = other.w, h = other.h, d = other.d, c = other.c, n = other.n;
    cstep = other.cstep, nstep = other.nstep;
}

void Mat::release() {
    if (refcount != nullptr && __atomic_sub_fetch(refcount, 1, __ATOMIC_ACQ_REL) == 0) {
        BlockHeader::of(*this).dispose();
    }
    data = nullptr, refcount = nullptr, type = DataType::float32;
    dims = w = h = d = c = 0, n = elempack = 1;
    elemsize = cstep = nstep = 0;
}

bool Mat::describe(int rank, int width, int height, int depth, int channels, int count, std::size_t element_size) {
    // An ncnn::Mat may have elements of any size, and keeps them when it is reshaped.
    const bool known = element_size == 1 || element_size == 2 || element_size == 4;
    if (rank < 1 || rank > 4 || element_size == 0 || (!known && element_size != elemsize)) return false;
    std::int64_t product = 1;
    for (const int extent : {width, height, depth, channels, count}) {
        product *= extent;
        if (extent <= 0 || product > limits::elements) return false;
    }
    dims = rank, w = width, h = height, d = depth, c = channels, n = count;
    if (element_size != elemsize) {
        type = element_size == 4 ? DataType::float32 : element_size == 2 ? DataType::float16 : DataType::int8;
    }
    elemsize = element_size;
    cstep = static_cast<std::size_t>(w) * h * d;
    nstep = cstep * c;
    return true;
}

void Mat::allocate(int rank, int width, int height, int depth, int channels, int count, std::size_t element_size) {
    release();
    if (!describe(rank, width, height, depth, channels, count, element_size)) return;
    const std::uint64_t bytes = std::uint64_t{nstep} * n * elemsize;
    BlockHeader* block = bytes <= PTRDIFF_MAX ? BlockHeader::create(bytes) : nullptr;
    if (block == nullptr) return release();
    refcount = &block->references;
    data = block->elements();
}

void Mat::wrap(int rank, int width, int height, int depth, int channels, void* memory, std::size_t element_size) {
    if (describe(rank, width, height, depth, channels, 1, element_size)) data = memory;
}

void Mat::create_like(const Mat& like, int count) {
    const DataType element = like.type;  // `like` may be this Mat
    allocate(like.dims, like.w, like.h, like.d, like.c, count, like.elemsize);
    type = element;
}

Mat Mat::clone() const {
    Mat copy;
    if (empty()) return copy;
    copy.create_like(*this);
    const std::size_t runs = has_gaps(*this) ? c : 1, bytes = copy.total() * n * elemsize / runs;
    for (std::size_t i = 0; i < runs && !copy.empty(); ++i) {
        std::memcpy(static_cast<std::byte*>(copy.data) + i * bytes,
                    static_cast<std::byte*>(data) + i * cstep * elemsize, bytes);
    }
    return copy;
}

Mat Mat::shape() const {
    Mat result;
    result.assign_fields(*this);
    result.data = nullptr, result.refcount = nullptr;
    result.describe(dims, w, h, d, c, n, elemsize);
    return result;
}

Mat Mat::part(std::size_t offset, int rank, int width, int height, int depth, int channels, int count) const {
    // Offsets count the elements of a dense Mat. A growing one's channels lie apart, so there it is a copy's.
    if (has_gaps(*this)) return clone().part(offset, rank, width, height, depth, channels, count);
    Mat view = *this;
    if (!view.describe(rank, width, height, depth, channels, count, elemsize)) return {};
    if (data != nullptr) view.data = static_cast<std::byte*>(data) + offset * elemsize;
    return view;
}

Mat Mat::reshaped(int rank, int width, int height, int depth, int channels) const {
    Mat view = part(0, rank, width, height, depth, channels, n);
    return view.total() == std::size_t{1} * w * h * d * c ? view : Mat();
}

Mat Mat::channel(int index) const {
    if (!within(index, 1, c)) return {};
    if (has_gaps(*this)) return reshape_part(*this, index * cstep, Shape::of(*this).without(0));
    // The depth slices of a rank-4 channel become the channels of a rank-3 Mat.
    return part(index * cstep, dims >= 3 ? dims - 1 : dims, w, h, 1, d);
}

Mat Mat::depth(int index) const {
    return within(index, 1, d * c) ? part(static_cast<std::size_t>(index) * w * h, 2, w, h, 1, 1) : Mat();
}

Mat Mat::channel_range(int first, int count) const {
    return within(first, count, c) ? part(std::size_t{1} * first * w * h * d, dims, w, h, d, count) : Mat();
}

Mat Mat::depth_range(int first, int count) const {
    return within(first, count, d * c) ? part(static_cast<std::size_t>(first) * w * h, 3, w, h, 1, count) : Mat();
}

Mat Mat::row_range(int first, int count) const {
    return within(first, count, h * d * c) ? part(static_cast<std::size_t>(first) * w, 2, w, count, 1, 1) : Mat();
}

Mat Mat::range(int first, int count) const {
    return within(first, count, w * h * d * c) ? part(first, 1, count, 1, 1, 1) : Mat();
}

Mat Mat::batch_range(int first, int count) const {
    return within(first, count, n) ? part(first * nstep, dims, w, h, d, c, count) : Mat();
}

void Mat::fill(float value) {
    if (empty()) return;
    store_element(data, type, 0, value);
    const auto repeat = [](auto cells) {
        const auto first = cells[0];
#pragma omp simd
        for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = first;
    };
    if (type == DataType::float32) return repeat(elements<float>(*this));
    if (elemsize == 4) return repeat(elements<std::int32_t>(*this));
    if (elemsize == 2) return repeat(elements<std::uint16_t>(*this));
    repeat(elements<std::int8_t>(*this));
}

void Mat::fill(int value) {
    if (elemsize != 4 || empty()) return fill(static_cast<float>(value));
    std::fill_n(static_cast<std::int32_t*>(data), total() * n, value);
}

}  // namespace dunnock
