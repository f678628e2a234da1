#pragma once

#include "inspect/run.h"

namespace dunnock::tools {

// Fills in `top` for those of `outputs` that the request means. `values` are theirs.
void rank_classes(const RunRequest& request, const std::vector<Mat>& values, std::vector<RunOutput>& outputs);

}  // namespace dunnock::tools
