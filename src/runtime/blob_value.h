#pragma once

#include <optional>

#include "core/growing.h"
#include "graph/backend.h"

namespace dunnock {

// What an Extractor holds for one blob.
struct BlobValue {
    Mat mat;
    // Set when `mat` is only storage, in which a plan left the blob in a layout of its choice for a later plan.
    std::optional<graph::View> view;
    bool fed = false;
    // Set when the elements are on the GPU. `mat` then has data only if they have been on the host too.
    graph::DeviceData device{};

    bool empty() const { return mat.dims == 0; }
    graph::View layout() const {
        graph::View result = view ? *view : graph::View::dense(Shape::of(mat));
        if (!view && has_gaps(mat)) result[1].stride = static_cast<int>(mat.cstep);
        return result;
    }
};

}  // namespace dunnock
