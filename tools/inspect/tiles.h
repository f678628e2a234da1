#pragma once

#include "common/preprocess.h"
#include "inspect/geometry.h"

// Image-to-image models, on a whole picture or in tiles.
namespace dunnock::tools {

// How an output's values become pixels.
struct Postprocess {
    Preprocess input;          // settled; by default it is undone
    std::vector<float> range;  // or else the values of black and of white
};

// An output of 1, 3 or 4 channels, or a matrix, rounded and clamped.
Picture to_picture(const Mat& tensor, const Postprocess& postprocess);

struct TiledRun {
    const Net& net;
    int input, output;
    const Geometry& geometry;
    int tile, overlap;  // as for Geometry::cut

    // What the model gives.
    Mat tensor(const Picture& picture, const Preprocess& settled) const;
    // The whole picture, scaled, even if the model crops its border or takes only some sizes.
    Picture picture(const Picture& picture, const Postprocess& postprocess, bool keep_alpha) const;
};

}  // namespace dunnock::tools
