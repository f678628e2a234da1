#pragma once

#include <vector>

#include "image/kernels.h"

namespace dunnock::image {

// The Picks of the two pixels under each tap, for one plane of a frame.
class PickTable {
public:
    PickTable() = default;
    // The taps go in one direction, and their offsets count pixels. Pixel x has its sample at byte (x >> shift) * step
    // of a row, whose samples span at least a window.
    PickTable(const RowTaps& taps, int width, int shift, int step);

    Picks picks() const { return {windows_, starts_.data(), places_.data()}; }

private:
    int windows_ = 0;
    std::vector<int> starts_;
    std::vector<Byte> places_;
};

}  // namespace dunnock::image
