#pragma once

#include <memory>
#include <string>

#include "dunnock/extractor.h"
#include "model/model.h"

namespace dunnock {

// What the Extractors of one Net share: the model, its back ends and its plans.
// A Net that is not ready to run passes a null model and the reason, which each use of an Extractor then reports.
std::shared_ptr<Runtime> make_runtime(std::shared_ptr<const Model> model, std::string not_ready = {});

// Starts the back end that `option` asks for, or fails with the reason.
void start_backend(Runtime& runtime, const Option& option);

}  // namespace dunnock
