#include "models/seeded_weights.h"

#include <algorithm>
#include <cstring>

#include "models/level_tracker.h"

namespace dunnock::bench {
namespace {

// A prime, so that the rows of a matrix differ.
constexpr std::int64_t pattern_length = 32749;

std::string tag_of(DataType type) {
    const std::uint32_t tag = type == DataType::float16 ? 0x01306B47 : type == DataType::int8 ? 0x000D4B38 : 0;
    return {reinterpret_cast<const char*>(&tag), sizeof(tag)};
}

}  // namespace

// The layers themselves say which arrays they have and how long those are; a recipe says only what goes in them.
class SeededWeights::Planner final : public WeightReader {
public:
    explicit Planner(std::vector<Run>& runs) : runs_(runs) {}

    void plan(const LayerLine& layer, std::vector<Values> recipe) {
        const auto op = Registry::builtin().create(layer.type);
        if (!op) return;
        recipe_ = std::move(recipe);
        next_ = 0;
        op->input_count = static_cast<int>(layer.inputs.size());
        op->output_count = static_cast<int>(layer.outputs.size());
        op->load_param(layer.params);
        op->load_model(*this);
    }

private:
    // The layer is thrown away unused, so what it receives needs only the right size and type.
    Mat raw(std::int64_t count) override { return allocate(add(count, false)); }
    Mat stored(std::int64_t count) override { return allocate(add(count, true)); }
    Mat packed(std::int64_t count) override { return allocate(add(count, false)); }
    FilterPtr filter(const FilterShape& shape) override {
        return std::make_shared<Filter>(shape, add(Shape{shape.outputs, shape.inputs, shape.taps}.count(), true).type);
    }

    Shape add(std::int64_t count, bool tagged) {
        const Values values = next_ < recipe_.size() ? recipe_[next_++] : Values();
        const Shape shape = Shape{count}.as(values.type);
        const Mat pattern = values.draw(static_cast<int>(std::min(count, pattern_length)), random_);
        if (tagged) runs_.push_back({tag_of(values.type), 4});
        runs_.push_back({{static_cast<const char*>(pattern.data), pattern.total() * pattern.elemsize},
                         round_up<std::uint64_t>(count * pattern.elemsize, 4)});
        return shape;
    }

    std::vector<Run>& runs_;
    std::vector<Values> recipe_;
    std::size_t next_ = 0;
    std::mt19937 random_;
};

SeededWeights::SeededWeights(std::string_view graph) {
    const GraphFile file = read_text_graph(graph, "the graph");
    const std::vector<Values> sources = source_values(file);
    LevelTracker levels(sources);
    Planner planner(runs_);
    for (const LayerLine& layer : file.layers) {
        const bool constant = layer.type == "MemoryData" && !layer.outputs.empty();
        planner.plan(layer, constant ? std::vector{sources[layer.outputs[0]]} : recipe_for(layer, levels.visit(layer)));
    }
}

std::size_t SeededWeights::read(void* buffer, std::size_t size) const {
    std::size_t done = 0;
    while (done < size && run_ < runs_.size()) {
        const Run& run = runs_[run_];
        const std::size_t start = offset_ % run.pattern.size();
        const auto length = std::min<std::uint64_t>({size - done, run.pattern.size() - start, run.size - offset_});
        std::memcpy(static_cast<char*>(buffer) + done, run.pattern.data() + start, length);
        done += length;
        offset_ += length;
        if (offset_ == run.size) {
            ++run_;
            offset_ = 0;
        }
    }
    return done;
}

}  // namespace dunnock::bench
