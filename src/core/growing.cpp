#include "core/growing.h"

#include <cstring>
#include <new>

#include "core/block.h"
#include "core/limits.h"

namespace dunnock {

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
    BlockHeader::of(roomy).rows_in_use = roomy.h = mat.h;
    return roomy;
}

bool can_grow(const Mat& mat) {
    return has_gaps(mat) && mat.refcount != nullptr && mat.data == BlockHeader::of(mat).elements() &&
           __atomic_load_n(&BlockHeader::of(mat).rows_in_use, __ATOMIC_ACQUIRE) == mat.h;
}

bool claim_rows(const Mat& mat, int rows) {
    int expected = mat.h;
    return __atomic_compare_exchange_n(&BlockHeader::of(mat).rows_in_use, &expected, rows, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}

}  // namespace dunnock
