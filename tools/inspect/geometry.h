#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dunnock/net.h"

namespace dunnock::tools {

// A stretch of one axis that a tile reads, and the part of the result that is taken from it.
struct TileSpan {
    int start, length;  // in the input; it passes the ends where the picture is padded
    int first, count;   // in the result
    int skip;           // what the tile's own result has before `first`
};

// How the size of an image-to-image model's output follows that of its input. It is found from shapes alone.
class Geometry {
public:
    // None unless the output is an image that grows with the input.
    static std::optional<Geometry> of(const Net& net, int input, int output, int channels);

    // Cuts axis 0 (x) or 1 (y) into spans of one length, which is about `tile` at most; 0 means a single span.
    // With `fill`, the picture is padded until the model takes it and the result is the whole picture, scaled.
    std::vector<TileSpan> cut(int axis, int length, int tile, int overlap, bool fill) const;
    // Roughly, for one run.
    std::size_t bytes_for(int w, int h) const;

    std::string global_layer;  // the first that reduces the whole picture, such as a global pooling, if there is one

private:
    struct Axis {
        int growth = 0;  // of the output, when the input grows by probe_step
        int lost = 0;    // input pixels at both ends together that give no output
        int period = 1;  // the model treats two places alike only if they are a multiple of this apart

        int scaled(std::int64_t length) const;
    };

    Geometry(const Net& net, int input, int output, int channels)
        : net_(&net), input_(input), output_(output), channels_(channels) {}
    // None when the model does not take that size.
    std::optional<Forecast> forecast(int w, int h) const;
    // 0 when the model does not take that length.
    int output_length(int axis, int length) const;

    const Net* net_;
    int input_, output_, channels_;
    int probe_ = 0;  // a side that the model takes
    Axis axes_[2];
};

}  // namespace dunnock::tools
