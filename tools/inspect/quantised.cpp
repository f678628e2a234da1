#include "inspect/quantised.h"

#include "common/inputs.h"
#include "layer/linear/weights.h"

namespace dunnock::tools {

std::map<std::string, bool> quantised_layers(const Net& net, const ModelPaths& paths) {
    static const std::map<std::string, int> term_ids{{"Convolution", 8},
                                                     {"ConvolutionDepthWise", 8},
                                                     {"InnerProduct", 8},
                                                     {"LSTM", 8},
                                                     {"GRU", 8},
                                                     {"RNN", 8},
                                                     {"Embed", 18},
                                                     {"Gemm", 18},
                                                     {"MultiHeadAttention", 18}};
    const GraphFile graph = read_graph_file(paths);
    std::map<std::string, bool> layers;
    for (int index = 0; const Layer* layer : net.layers()) {
        const ParamDict& params = graph.layers[index++].params;
        const auto id = term_ids.find(layer->type);
        const int term = id == term_ids.end() ? 0 : params.get(id->second, 0);
        if (term != 0) layers[layer->name] = id->second == 8 || layer->type == "Embed" || Quantization(term).int8;
    }
    return layers;
}

}  // namespace dunnock::tools
