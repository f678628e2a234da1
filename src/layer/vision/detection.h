#pragma once

#include <cstdint>
#include <vector>

#include "dunnock/mat.h"
#include "dunnock/paramdict.h"

// What the detection heads share.
namespace dunnock {

struct Rectangle {
    float left, top, right, bottom;

    static Rectangle around(float x, float y, float width, float height) {
        return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
    }
    float width() const { return right - left; }
    float height() const { return bottom - top; }
    float x() const { return (left + right) / 2; }
    float y() const { return (top + bottom) / 2; }
};

// Sorting moves only these. `box` is a position in a list of Rectangles.
struct Candidate {
    float score;  // never NaN
    int box, label;
};

// Sorts by descending score, with ties in ncnn's order, and keeps the first `limit`.
void keep_best(std::vector<Candidate>& candidates, std::size_t limit = SIZE_MAX);

// Non-maximum suppression: drops each candidate whose intersection over union with an earlier one that was kept is
// above `threshold`, which is not negative. Stops once `limit` are kept.
void suppress(std::vector<Candidate>& candidates, const std::vector<Rectangle>& boxes, float threshold,
              std::size_t limit = SIZE_MAX);

float load_overlap_threshold(const ParamDict& params, int id, float fallback);
// A count of boxes to keep. A negative one means all.
std::size_t load_box_limit(const ParamDict& params, int id, int fallback);

// Rows of label, score, left, top, right, bottom; the empty tensor when there are none.
Mat detection_rows(const std::vector<Candidate>& candidates, const std::vector<Rectangle>& boxes);

}  // namespace dunnock
