#include "models/shapes.h"

namespace dunnock::bench {

std::vector<Mat> declared_shapes(const Net& net, const GraphFile& graph) {
    std::vector<Mat> shapes;
    for (const int index : net.input_indexes()) {
        const Blob& blob = net.blobs()[index];
        const ParamDict& params = graph.layers[blob.producer].params;
        const int w = params.get(0, 0), h = params.get(1, 0), d = params.get(11, 0), c = params.get(2, 0);
        const Mat shape = d != 0   ? Mat(w, h, d, c, nullptr)
                          : c != 0 ? Mat(w, h, c, nullptr)
                          : h != 0 ? Mat(w, h, nullptr)
                                   : Mat(w, nullptr);
        shapes.push_back(shape.total() > 0 ? shape : blob.shape.total() > 0 ? blob.shape : Mat());
    }
    return shapes;
}

}  // namespace dunnock::bench
