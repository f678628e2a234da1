#include "core/growing.h"

#include <cstring>
#include <new>

#include "core/limits.h"
#include "core/memory.h"

namespace dunnock {
namespace {

// The rows in use by the longest Mat over a block. It follows the reference count, and is 0 in other blocks.
int* rows_in_use(const Mat& mat) { return mat.refcount + 1; }

}  // namespace

Mat without_gaps(const Mat& mat) {
    if (!has_gaps(mat) || mat.empty()) return mat;
    Mat dense = mat.clone();
    if (dense.empty()) throw std::bad_alloc();
    return dense;
}

Mat with_room(const Mat& mat) {
    // An odd count keeps the channels from competing for one cache set.
    const std::int64_t rows = (mat.h + std::max<std::int64_t>(mat.h / 2, 64)) | 1;
    if (rows * mat.w * mat.c > limits::elements) return mat;
    Mat roomy = allocate(Shape::of(mat).with(1, rows));
    for (int channel = 0; channel < mat.c; ++channel) {
        std::memcpy(roomy.channel(channel).data, mat.channel(channel).data, mat.elemsize * mat.w * mat.h);
    }
    *rows_in_use(roomy) = roomy.h = mat.h;
    return roomy;
}

bool can_grow(const Mat& mat) {
    return has_gaps(mat) && mat.refcount != nullptr &&
           mat.data == reinterpret_cast<std::byte*>(mat.refcount) + cache_line &&
           __atomic_load_n(rows_in_use(mat), __ATOMIC_ACQUIRE) == mat.h;
}

bool claim_rows(const Mat& mat, int rows) {
    int expected = mat.h;
    return __atomic_compare_exchange_n(rows_in_use(mat), &expected, rows, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

}  // namespace dunnock
