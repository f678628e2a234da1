#include "layer/cpu/backend.h"

#include <climits>
#include <list>
#include <numeric>

#include "graph/passes/passes.h"
#include "layer/cpu/bands.h"
#include "layer/cpu/planar_inputs.h"
#include "layer/cpu/steps/operand.h"
#include "layer/cpu/steps/rotation.h"
#include "layer/cpu/team.h"
#include "layer/cpu/thin_groups.h"
#include "layer/cpu/tiers.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

// Shapes that have grown keep growing, and each new block has to be faulted in. Pages that go unused cost nothing, and
// a large page is quicker to get than a few dozen small ones.
std::size_t with_headroom(std::size_t size) {
    const std::size_t roomy = size + std::max(size / 4, std::min(size, 8 * large_page));
    return roomy < large_page / 8 ? roomy : round_up(roomy, large_page);
}

// The working memory of runs: one block for each that is in progress, shared by all plans and grown as needed.
class Workspaces {
    struct Block {
        Bytes memory;
        std::size_t size = 0;
        Team team;
    };

public:
    class Lease {
    public:
        Lease(Workspaces& pool, std::size_t size) : pool_(pool) {
            {
                const std::lock_guard lock(pool.mutex_);
                if (!pool.idle_.empty()) held_.splice(held_.end(), pool.idle_, pool.idle_.begin());
            }
            Block& block = held_.empty() ? held_.emplace_back() : held_.front();
            if (block.size >= size) return;
            block.size = block.size == 0 ? size : with_headroom(size);
            block.memory.reset();
            block.memory = allocate_bytes(block.size);
        }
        Lease(const Lease&) = delete;
        Lease& operator=(const Lease&) = delete;
        ~Lease() {
            const std::lock_guard lock(pool_.mutex_);
            pool_.idle_.splice(pool_.idle_.begin(), held_);
        }

        Team& team() { return held_.front().team; }
        std::byte* memory() const { return held_.front().memory.get(); }

    private:
        Workspaces& pool_;
        std::list<Block> held_;
    };

private:
    std::mutex mutex_;
    std::list<Block> idle_;
};

class CpuPlan final : public graph::Plan {
public:
    CpuPlan(const graph::Graph& graph, const Target& target, Workspaces& workspaces)
        : graph_(graph), tensors_(graph.tensors), workspaces_(workspaces) {
        steps_.reserve(graph.nodes.size());
        Rotations rotations(graph);
        for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
            std::unique_ptr<Step> pair = rotations.step_at(target, i);
            if (!pair) pair = appends_step(target, graph, i);
            if (pair) {
                steps_.push_back(std::move(pair));
                ++i;
                continue;
            }
            const Node& node = graph.nodes[i];
            std::visit([&](const auto& primitive) { add_steps(target, node, primitive, steps_); }, node.primitive);
        }
        join_into_bands(target, tensors_, steps_);
        std::vector<std::span<const Node>> groups;
        groups.reserve(steps_.size());
        for (const auto& step : steps_) {
            if (groups.empty() || groups.back().data() != step->nodes.data()) groups.push_back(step->nodes);
            threads_ = std::max(threads_, step->shares);
            scratch_bytes_ = std::max(scratch_bytes_, step->scratch_bytes);
        }
        // Tensors of one size are dealt alike, so each thread writes over lines that are in its own cache.
        arena_bytes_ = graph::plan_arena(groups, tensors_, threads_ > 1 ? 2 << 20 : 0);
    }

    void run(std::span<const Mat> inputs, std::span<Mat> outputs, std::vector<graph::StepTime>* times) const override {
        Workspaces::Lease lease(workspaces_, working_bytes());
        const Frame frame{
            tensors_, graph_.constants, inputs, outputs, lease.memory(), lease.memory() + arena_bytes_, scratch_bytes_};
        std::vector<double> seconds(times != nullptr ? steps_.size() : 0);
        lease.team().run(steps_, frame, threads_, pace_, seconds);
        for (std::size_t i = 0; i < seconds.size(); ++i) {
            std::vector<int> nodes(steps_[i]->nodes.size());
            std::iota(nodes.begin(), nodes.end(), steps_[i]->nodes.data() - graph_.nodes.data());
            if (times->empty() || times->back().nodes != nodes) times->push_back({steps_[i]->name, nodes, 0});
            times->back().milliseconds += seconds[i] * 1000;
        }
    }

    std::size_t working_bytes() const override { return arena_bytes_ + scratch_bytes_ * threads_; }

private:
    const graph::Graph& graph_;
    std::vector<graph::Tensor> tensors_;
    Workspaces& workspaces_;
    Steps steps_;
    int threads_ = 1;
    mutable Pace pace_;
    std::size_t arena_bytes_ = 0, scratch_bytes_ = 0;
};

bool has_few_weights(const graph::Graph& graph) {
    constexpr std::int64_t most = 640 << 10;  // 10 MiB as Winograd's F(4,3) has them
    std::int64_t count = 0;
    for (const Node& node : graph.nodes) {
        const auto* conv = std::get_if<graph::Conv>(&node.primitive);
        if (conv != nullptr) count += std::int64_t{conv->filter->shape().outputs} * conv->filter->shape().row_length();
    }
    return count <= most;
}

class CpuBackend final : public graph::Backend {
public:
    void adapt(graph::Graph& graph, const Option& option) override {
        // For a query or two, as in decoding, packing the keys would cost more than using them.
        graph::fuse_attention(graph, INT_MAX, 3);
        graph::fuse_exponential_sums(graph);
        const Target target = target_for(graph, option);
        keep_inputs_planar(graph, target);
        interleave_patches(graph);
        graph::finish_in_place(graph);
        spread_thin_groups(graph, weights_);
        if (target.halves == nullptr || !target.halves->is_stored) return;
        graph::narrow_storage(graph, target.halves->type,
                              [&](const Node& node, int input) { return narrowing(target, node, input); });
    }

    std::unique_ptr<graph::Plan> compile(const graph::Graph& graph, const Option& option) override {
        return std::make_unique<CpuPlan>(graph, target_for(graph, option), workspaces_);
    }

private:
    Target target_for(const graph::Graph& graph, const Option& option) {
        const HalfProducts& halves = option.precision == Precision::fp16 ? kernels_.float16 : kernels_.bfloat16;
        return {kernels_,
                weights_,
                option.num_threads,
                option.use_winograd_convolution,
                option.precision != Precision::fp32 && halves.gemm != nullptr ? &halves : nullptr,
                has_few_weights(graph)};
    }

    const Kernels& kernels_ = best_kernels();
    WeightCache weights_{kernels_};
    Workspaces workspaces_;
};

}  // namespace

std::unique_ptr<graph::Backend> create_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace dunnock::cpu
