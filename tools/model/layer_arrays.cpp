#include "model/layer_arrays.h"

#include "layer/registry.h"
#include "model/loader.h"
#include "model/spelling.h"

namespace dunnock::edit {
namespace {

class Relay final : public WeightReader {
public:
    explicit Relay(const ArraySource& source) : source_(source) {}

    // Copies, since a layer may write into what it receives.
    Mat raw(std::int64_t count) override { return copy_of(source_(Storage::raw, count)); }
    Mat stored(std::int64_t count) override { return copy_of(source_(Storage::tagged, count)); }
    Mat packed(std::int64_t count) override { return source_(Storage::packed, count); }
    // The layer is thrown away unused, so its filter needs only the right size and type.
    FilterPtr filter(const FilterShape& shape) override {
        const Mat rows = source_(Storage::tagged, Shape{shape.outputs, shape.inputs, shape.taps}.count());
        return std::make_shared<Filter>(shape, rows.type);
    }

private:
    static Mat copy_of(const Mat& array) {
        Mat copy = array.clone();
        require(!copy.empty(), "out of memory for {} weights", array.total());
        return copy;
    }

    const ArraySource& source_;
};

}  // namespace

bool EditableLayer::is_custom() const { return type != "Input" && !Registry::builtin().types().contains(type); }

std::unique_ptr<Operator> create_operator(const EditableLayer& layer) {
    auto op = Registry::builtin().create(layer.type);
    if (!op) return op;
    op->input_count = static_cast<int>(layer.inputs.size());
    op->output_count = static_cast<int>(layer.outputs.size());
    try {
        layer.params.values().take_fault();  // an earlier reader's
        load_parameters(*op, layer.params.values());
        // As in the loader, a layer of one output may list more.
        if (op->arity().max_outputs == 1) op->output_count = std::min(op->output_count, 1);
        check_arity(*op);
    } catch (...) {
        rethrow_with(describe(layer));
    }
    return op;
}

void ask_for_arrays(const EditableLayer& layer, const ArraySource& source) {
    const auto op = create_operator(layer);
    Relay relay(source);
    try {
        if (op) op->load_model(relay);
    } catch (...) {
        rethrow_with(describe(layer));
    }
}

std::string describe(const EditableLayer& layer) {
    return format("layer {} of type {}", quote(layer.name), quote(layer.type));
}

}  // namespace dunnock::edit
