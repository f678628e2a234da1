#include <cstdint>
#include <cstring>

#include "c_api/boundary.h"
#include "core/limits.h"

namespace dunnock::c_api {
namespace {

static_assert(DataType{DUNNOCK_FLOAT32} == DataType::float32 && DataType{DUNNOCK_INT32} == DataType::int32 &&
              DataType{DUNNOCK_FLOAT16} == DataType::float16 && DataType{DUNNOCK_BFLOAT16} == DataType::bfloat16 &&
              DataType{DUNNOCK_INT8} == DataType::int8);

std::size_t bytes_in(const Mat& mat) { return mat.nstep * mat.n * mat.elemsize; }

// A Mat without data.
Mat described_by(const dunnock_shape& shape) {
    require(shape.dims >= 1 && shape.dims <= 4, "dims is {}, but a Mat has rank 1 to 4", shape.dims);
    require(shape.type >= DUNNOCK_FLOAT32 && shape.type <= DUNNOCK_INT8, "{} is not an element type", shape.type);
    std::int64_t count = 1;
    const auto extent = [&](const char* name, int value, bool in_rank) {
        require(in_rank || value == 0 || value == 1, "{} is {}, but a Mat of rank {} has no such axis", name, value,
                shape.dims);
        require(!in_rank || value >= 1, "{} is {}, but must be at least 1", name, value);
        count *= in_rank ? value : 1;
        require(count <= limits::elements, "a Mat is limited to {} elements", limits::elements);
        return in_rank ? value : 1;
    };
    const int w = extent("w", shape.w, true), h = extent("h", shape.h, shape.dims >= 2);
    const int d = extent("d", shape.d, shape.dims == 4), c = extent("c", shape.c, shape.dims >= 3);
    const int n = extent("n", shape.n, shape.n != 0);
    const auto type = static_cast<DataType>(shape.type);
    if (std::uint64_t(count) * size_of(type) > PTRDIFF_MAX) throw std::bad_alloc();

    Mat mat(w, h, d, c, nullptr, size_of(type));
    mat.dims = shape.dims, mat.n = n, mat.type = type;
    require(shape.cstep == 0 || shape.cstep == mat.cstep, "cstep is {}, but a Mat is dense, so it is {}", shape.cstep,
            mat.cstep);
    return mat;
}

}  // namespace
}  // namespace dunnock::c_api

using namespace dunnock;
using namespace dunnock::c_api;

dunnock_status dunnock_mat_create(dunnock_mat** mat) {
    return create_handle(mat, [] { return new dunnock_mat; });
}

void dunnock_mat_destroy(dunnock_mat* mat) { delete mat; }

dunnock_status dunnock_mat_allocate(dunnock_mat* mat, const dunnock_shape* shape) {
    return call([&] {
        Mat& target = given(mat, "the Mat").value;
        Mat made;
        made.create_like(described_by(given(shape, "the shape")));
        if (made.empty()) throw std::bad_alloc();
        std::memset(made.data, 0, bytes_in(made));
        target = std::move(made);
    });
}

dunnock_status dunnock_mat_wrap(dunnock_mat* mat, const dunnock_shape* shape, void* data, size_t bytes) {
    return call([&] {
        Mat& target = given(mat, "the Mat").value;
        Mat made = described_by(given(shape, "the shape"));
        if (data == nullptr) refuse_null("the data");
        require(bytes == bytes_in(made), "the shape needs {} bytes, but {} were given", bytes_in(made), bytes);
        require(reinterpret_cast<std::uintptr_t>(data) % made.elemsize == 0, "the data is not aligned to {} bytes",
                made.elemsize);
        made.data = data;
        target = std::move(made);
    });
}

dunnock_status dunnock_mat_clone(dunnock_mat* mat, const dunnock_mat* source) {
    return call([&] {
        Mat& target = given(mat, "the Mat").value;
        Mat made = given(source, "the source").value.clone();
        if (made.empty() && !source->value.empty()) throw std::bad_alloc();
        target = std::move(made);
    });
}

dunnock_status dunnock_mat_shape(const dunnock_mat* mat, dunnock_shape* shape) {
    return call([&] {
        const Mat& m = given(mat, "the Mat").value;
        given(shape, "the place for the shape") = {m.dims, m.w, m.h, m.d, m.c, m.n, static_cast<int>(m.type), m.cstep};
    });
}

dunnock_status dunnock_mat_data(const dunnock_mat* mat, void** data, size_t* bytes) {
    return call([&] {
        given(data, "the place for the data") = given(mat, "the Mat").value.data;
        if (bytes != nullptr) *bytes = bytes_in(mat->value);
    });
}

dunnock_status dunnock_mat_normalize(dunnock_mat* mat, const float* mean, const float* norm, int channels) {
    return call([&] {
        Mat& target = given(mat, "the Mat").value;
        require(!target.empty() && target.type == DataType::float32, "only a Mat of float32 can be normalised");
        require(channels == target.c, "the Mat has {} channels, not {}", target.c, channels);
        target.substract_mean_normalize(mean, norm);
    });
}
