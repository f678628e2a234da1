#include <map>
#include <set>

#include "common/inputs.h"
#include "model/source.h"
#include "models/shapes.h"

namespace dunnock::tools {
namespace {

// Of a Convolution; 0 when its weights are another input.
int input_channels(const ParamDict& params) {
    const int outputs = params.get(0, 0), kernel_w = params.get(1, 0), kernel_h = params.get(11, kernel_w);
    return outputs > 0 && kernel_w > 0 && kernel_h > 0 ? params.get(6, 0) / outputs / kernel_w / kernel_h : 0;
}

// Converters often leave an Input layer without sizes, so the layers that read the blob have to tell.
void learn_from_readers(const Net& net, const GraphFile& graph, int input, Mat& declared) {
    static const std::set<std::string> movers{"Split",   "Noop",       "Reshape", "Flatten", "Permute",
                                              "Squeeze", "ExpandDims", "Crop",    "Slice",   "Concat"};
    static const std::map<std::string, int> ranks{
        {"Embed", 1},         {"Convolution1D", 2}, {"LSTM", 2},          {"GRU", 2},
        {"RNN", 2},           {"Convolution", 3},   {"Deconvolution", 3}, {"ConvolutionDepthWise", 3},
        {"Convolution3D", 4}, {"Pooling", 3},       {"Pooling3D", 4},     {"MultiHeadAttention", 2}};
    std::map<int, bool> keeps_shape{{input, true}};  // by each blob that holds the input's values
    for (std::size_t index = 0; index < net.layers().size(); ++index) {
        const Layer& layer = *net.layers()[index];
        const auto found = layer.bottoms.empty() ? keeps_shape.end() : keeps_shape.find(layer.bottoms[0]);
        if (found == keeps_shape.end()) continue;
        if (layer.type == "Embed") declared.type = DataType::int32;
        if (movers.contains(layer.type)) {
            for (const int top : layer.tops) keeps_shape[top] = found->second && layer.type == "Split";
        }
        if (!found->second || !ranks.contains(layer.type)) continue;
        const int channels = layer.type == "Convolution" ? input_channels(graph.layers[index].params) : 0;
        // Some old graphs give their sizes in another order, which ncnn does not notice.
        if (declared.dims == 3 && channels > 0 && declared.c != channels) declared = Mat();
        if (declared.dims == 0) declared.dims = ranks.at(layer.type), declared.c = channels;
    }
}

}  // namespace

GraphFile read_graph_file(const ModelPaths& paths) {
    const FileReader file(paths.param.c_str());
    return has_extension(paths.param, ".param.bin") ? read_binary_graph(file, paths.param)
                                                    : read_text_graph(read_text(file), paths.param);
}

std::vector<Mat> declared_shapes(const Net& net, const ModelPaths& paths) {
    const GraphFile graph = read_graph_file(paths);
    std::vector<Mat> shapes = bench::declared_shapes(net, graph);
    for (std::size_t i = 0; i < shapes.size(); ++i) learn_from_readers(net, graph, net.input_indexes()[i], shapes[i]);
    return shapes;
}

}  // namespace dunnock::tools
