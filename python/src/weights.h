#pragma once

#include "bindings.h"

namespace dunnock::python {

// Python's ModelBin. This base reads what the engine lends it during a layer's load_model, and nothing afterwards.
struct PyModelBin {
    const ModelBin* source = nullptr;
};

class LentWeights {
public:
    explicit LentWeights(const ModelBin& weights) : object_(nb::cast(PyModelBin{&weights})) {}
    LentWeights(const LentWeights&) = delete;
    LentWeights& operator=(const LentWeights&) = delete;
    ~LentWeights() { nb::inst_ptr<PyModelBin>(object_)->source = nullptr; }

    const nb::object& object() const { return object_; }

private:
    nb::object object_;
};

}  // namespace dunnock::python
