#include "common/inputs.h"

#include "model/source.h"
#include "models/shapes.h"

namespace dunnock::tools {

std::vector<Mat> declared_shapes(const Net& net, const ModelPaths& paths) {
    const FileReader file(paths.param.c_str());
    return bench::declared_shapes(net, has_extension(paths.param, ".param.bin")
                                           ? read_binary_graph(file, paths.param)
                                           : read_text_graph(read_text(file), paths.param));
}

}  // namespace dunnock::tools
