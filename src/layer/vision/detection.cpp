#include "layer/vision/detection.h"

#include <bit>
#include <cfloat>
#include <cmath>

#include "core/shape.h"

namespace dunnock {
namespace {

// Hoare's quicksort about the middle score, because ties then fall as they do in ncnn. Ranges from `needed` on are
// left unsorted, and past `depth` levels std::sort takes over, so no input takes quadratic time.
void quicksort(Candidate* first, Candidate* end, const Candidate* needed, int depth) {
    if (end - first < 2 || first >= needed) return;
    if (depth == 0)
        return std::sort(first, end, [](const Candidate& a, const Candidate& b) { return a.score > b.score; });
    std::ptrdiff_t left = 0, right = end - first - 1;
    const float pivot = first[right / 2].score;
    while (left <= right) {
        while (first[left].score > pivot) ++left;
        while (first[right].score < pivot) --right;
        if (left <= right) std::swap(first[left++], first[right--]);
    }
    quicksort(first, first + right + 1, needed, depth - 1);
    quicksort(first + left, end, needed, depth - 1);
}

// A few boxes side by side, for vector code. Unused places are zeros, which overlap nothing.
struct Block {
    static constexpr int width = 8;
    std::array<float, width> left, top, right, bottom, area;

    bool overlaps(const Rectangle& box, float threshold) const {
        const auto larger = [](float a, float b) { return a > b ? a : b; };
        const auto smaller = [](float a, float b) { return a < b ? a : b; };
        const float own_area = box.width() * box.height();
        std::array<int, width> above{};
#pragma omp simd
        for (int i = 0; i < width; ++i) {
            const float across = smaller(right[i], box.right) - larger(left[i], box.left);
            const float down = smaller(bottom[i], box.bottom) - larger(top[i], box.top);
            const float shared = across * down;
            above[i] = static_cast<int>(smaller(across, down) > 0) &
                       static_cast<int>(shared > threshold * (area[i] + own_area - shared));
        }
        const auto pairs = std::bit_cast<std::array<std::uint64_t, width / 2>>(above);
        return (pairs[0] | pairs[1] | pairs[2] | pairs[3]) != 0;
    }
};

// Cuts the range of some coordinates into equal cells.
class Ruler {
public:
    void include(float value) {
        if (!std::isfinite(value)) return;
        low_ = std::min(low_, value);
        high_ = std::max(high_, value);
    }
    void divide(int cells) {
        last_ = static_cast<float>(cells - 1);
        per_unit_ = high_ > low_ ? static_cast<float>(cells) / (high_ - low_) : 0;
    }
    int cell(float value) const {
        if (last_ == 0) return 0;
        const float position = (value - low_) * per_unit_;
        return position > 0 ? static_cast<int>(std::min(position, last_)) : 0;
    }

private:
    float low_ = FLT_MAX, high_ = -FLT_MAX, per_unit_ = 0, last_ = 0;
};

// The boxes kept so far, filed in a grid by their centres. Two boxes that overlap by more than the threshold have
// centres within a fixed share of either one's size, so a box is compared with only a few cells.
class KeptBoxes {
public:
    KeptBoxes(const std::vector<Candidate>& candidates, const std::vector<Rectangle>& boxes, float threshold)
        : threshold_(threshold),
          reach_(1.01F * (1 - threshold) / std::clamp(2 * threshold, FLT_MIN, 1.0F)),
          side_(std::max(1, static_cast<int>(std::ceil(std::sqrt(candidates.size() / boxes_per_cell))))),
          cells_(static_cast<std::size_t>(side_) * side_) {
        for (const Candidate& candidate : candidates) {
            columns_.include(boxes[candidate.box].x());
            rows_.include(boxes[candidate.box].y());
        }
        columns_.divide(side_);
        rows_.divide(side_);
        for (const Candidate& candidate : candidates) ++cell_of(boxes[candidate.box]).count;
        int blocks = 0;
        for (Cell& cell : cells_) {
            const int needed = divide_up(cell.count, Block::width);
            cell = {blocks, 0};
            blocks += needed;
        }
        blocks_.resize(blocks);
    }

    // Adds the box unless it overlaps one already here.
    bool admit(const Rectangle& box) {
        Cell& own = cell_of(box);
        if (overlaps(own, box)) return false;
        const float reach_x = reach_ * box.width(), reach_y = reach_ * box.height();
        const int first_x = columns_.cell(box.x() - reach_x), last_x = columns_.cell(box.x() + reach_x);
        for (int y = rows_.cell(box.y() - reach_y), last_y = rows_.cell(box.y() + reach_y); y <= last_y; ++y) {
            for (int x = first_x; x <= last_x; ++x) {
                const Cell& cell = cells_[y * side_ + x];
                if (&cell != &own && overlaps(cell, box)) return false;
            }
        }
        Block& block = blocks_[own.first_block + own.count / Block::width];
        const int place = own.count++ % Block::width;
        block.left[place] = box.left;
        block.top[place] = box.top;
        block.right[place] = box.right;
        block.bottom[place] = box.bottom;
        block.area[place] = box.width() * box.height();
        return true;
    }

private:
    static constexpr int boxes_per_cell = 32;

    struct Cell {
        int first_block = 0, count = 0;
    };

    Cell& cell_of(const Rectangle& box) { return cells_[rows_.cell(box.y()) * side_ + columns_.cell(box.x())]; }

    bool overlaps(const Cell& cell, const Rectangle& box) const {
        for (int i = 0; i * Block::width < cell.count; ++i) {
            if (blocks_[cell.first_block + i].overlaps(box, threshold_)) return true;
        }
        return false;
    }

    float threshold_, reach_;
    int side_;
    Ruler columns_, rows_;
    std::vector<Cell> cells_;
    std::vector<Block> blocks_;
};

}  // namespace

void keep_best(std::vector<Candidate>& candidates, std::size_t limit) {
    const std::size_t count = candidates.size(), kept = std::min(limit, count);
    Candidate* first = candidates.data();
    quicksort(first, first + count, first + kept, 4 * static_cast<int>(std::bit_width(count)));
    candidates.resize(kept);
}

void suppress(std::vector<Candidate>& candidates, const std::vector<Rectangle>& boxes, float threshold,
              std::size_t limit) {
    KeptBoxes kept(candidates, boxes, threshold);
    std::size_t count = 0;
    for (std::size_t i = 0; i < candidates.size() && count < limit; ++i) {
        if (kept.admit(boxes[candidates[i].box])) candidates[count++] = candidates[i];
    }
    candidates.resize(count);
}

float load_overlap_threshold(const ParamDict& params, int id, float fallback) {
    const float threshold = params.get(id, fallback);
    require(threshold >= 0, "nms_threshold (id {}) is {}, but cannot be below 0", id, threshold);
    return threshold;
}

std::size_t load_box_limit(const ParamDict& params, int id, int fallback) {
    const int limit = params.get(id, fallback);
    return limit < 0 ? SIZE_MAX : static_cast<std::size_t>(limit);
}

Mat detection_rows(const std::vector<Candidate>& candidates, const std::vector<Rectangle>& boxes) {
    if (candidates.empty()) return {};
    Mat rows = allocate({std::ssize(candidates), 6});
    float* row = rows;
    for (const Candidate& candidate : candidates) {
        const Rectangle& box = boxes[candidate.box];
        const std::array values{
            static_cast<float>(candidate.label), candidate.score, box.left, box.top, box.right, box.bottom};
        row = std::copy(values.begin(), values.end(), row);
    }
    return rows;
}

}  // namespace dunnock
