#pragma once

#include <array>
#include <cstdint>

#include "layer/operator.h"

// Sliding windows. Layers of one, two and three spatial axes all work on a volume, [C,D,H,W], in which the axes that
// they lack have one element.
namespace dunnock {

using PerAxis = std::array<int, 3>;  // D, H, W
using Windows = std::array<graph::Window, 3>;

// The input of a layer with `dims` spatial axes as a volume, and a volume as such a layer's output.
Shape to_volume(const Shape& shape, int dims);
Shape from_volume(const Shape& volume, int dims);
// The volume with a cell for each position of the windows.
Shape volume_of(std::int64_t channels, const Windows& windows);
inline std::int64_t plane_of(const Shape& volume) { return volume.split(0).inner; }

void require_channels(const Shape& in, int dims, std::int64_t expected);

// A parameter with an id for each axis. W defaults to `fallback` and the others to W; missing axes are `absent`.
PerAxis read_per_axis(const ParamDict& params, int dims, const PerAxis& ids, int fallback, int absent);

// Pads that stand for a rule: as many outputs as the stride allows, with the odd cell at the end or at the beginning.
enum SamePad { same_upper = -233, same_lower = -234 };

struct Margin {
    std::int64_t begin = 0, end = 0;
};

struct Geometry {
    int dims = 2;
    PerAxis kernel{1, 1, 1}, dilation{1, 1, 1}, stride{1, 1, 1}, pad_begin{}, pad_end{};

    // With the ids of Convolution and of Pooling.
    static Geometry of_convolution(const ParamDict& params, int dims);
    static Geometry of_pooling(const ParamDict& params, int dims);
    // With the kernel of a weight blob [A,B,(kh,)kw].
    Geometry with_kernel_of(const Shape& weights) const;
    // Fails unless every number is in range. The calls below assume it.
    void validate() const;

    int taps() const { return kernel[0] * kernel[1] * kernel[2]; }
    // The cells from a window's first tap to its last.
    std::int64_t reach(int axis) const { return std::int64_t{dilation[axis]} * (kernel[axis] - 1) + 1; }
    int count_pads(int value) const;
    bool has_positive_pad() const;
    // ncnn pads only the axes that the input really has.
    static bool can_pad(const Shape& in, int axis) { return in.rank() >= (axis == 0 ? 4 : 3 - axis); }

    Margin same_margin(int axis, int length, SamePad rule) const;
    graph::Window window(int axis, int length, const Margin& margin) const;
    // With a convolution's rules for the pads, and with the pads as plain numbers.
    Windows padded_windows(const Shape& in) const;
    Windows plain_windows(const Shape& volume) const;
};

// Where one tap of the windows lies inside a plane, as runs along W.
class Footprint {
public:
    Footprint(const Windows& windows, const Shape& volume, int tap);

    // Calls visit(position, cell) in rising order: for i < length(), window position + i sees cell + i * step().
    template <typename Visit>
    void for_each_run(Visit visit) const {
        for (std::int64_t z = 0; z < counts_[0]; ++z) {
            for (std::int64_t y = 0; y < counts_[1]; ++y) {
                visit(position_ + z * position_steps_[0] + y * position_steps_[1],
                      cell_ + z * cell_steps_[0] + y * cell_steps_[1]);
            }
        }
    }
    std::int64_t length() const { return counts_[2]; }
    std::int64_t step() const { return cell_steps_[2]; }

private:
    std::int64_t position_ = 0, cell_ = 0;
    std::array<std::int64_t, 3> counts_{}, position_steps_{}, cell_steps_{};
};

}  // namespace dunnock
