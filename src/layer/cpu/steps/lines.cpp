// The steps that work along one axis.
#include "layer/cpu/steps/chain.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

// Deals the lines along `axis` to threads, in bundles whose lines are evenly spaced.
class LineStep : public Step {
public:
    LineStep(const Target& target, const Node& node, const char* name, int axis, double cycles_per_vector)
        : Step(target, node, name), axis_(axis), starts_{node.outputs[0]} {
        starts_.insert(starts_.end(), node.inputs.begin(), node.inputs.end());
        for (View& view : starts_) view[axis].extent = 1;
        graph::coalesce(starts_);
        count_ = starts_[0].count();
        // Neighbouring lines are dealt by the vector.
        grain_ = starts_[1].last().stride == 1 && count_ > panel_width ? panel_width : 1;
        const double vectors = static_cast<double>(node.inputs[0].count()) / kernels_.lanes +
                               static_cast<double>(count_) / static_cast<double>(grain_) * 4;
        shares = static_cast<int>(
            std::min<Index>(target.shares_for(vectors * cycles_per_vector), divide_up(count_, grain_)));
    }

    void run(const Frame& frame, int share) const override {
        const Range grains = part_of(divide_up(count_, grain_), share, shares);
        const Index period = starts_[0].last().extent;
        for_each_piece({grains.begin * grain_, std::min(count_, grains.end * grain_)}, period, most_lines_,
                       [&](Range bundle) { run_lines(frame, share, bundle, lines_of(frame, bundle)); });
    }

protected:
    virtual void run_lines(const Frame& frame, int share, Range bundle, const Lines& lines) const = 0;

    // A bundle in the output (view 0) or in an input (view 1 and on), with a row for each line.
    Block<void> block_of(const Frame& frame, std::size_t view, Range bundle) const {
        const View& starts = starts_[view];
        const graph::Axis line = (view == 0 ? node_.outputs[0] : node_.inputs[view - 1])[axis_];
        return {frame.at<void>(starts, offset_of(starts, starts.rank, bundle.begin)), starts.last().stride,
                line.extent > 1 ? line.stride : 1};
    }

    Lines lines_of(const Frame& frame, Range bundle) const {
        const Block<void> out = block_of(frame, 0, bundle), in = block_of(frame, 1, bundle);
        return {static_cast<int>(bundle.size()),
                node_.inputs[0][axis_].extent,
                static_cast<const float*>(in.data),
                in.pitch,
                in.stride,
                static_cast<float*>(out.data),
                out.pitch,
                out.stride};
    }

    Index most_lines_ = INT32_MAX;

private:
    int axis_;
    std::vector<View> starts_;
    Index count_, grain_;
};

// Softmax and Scan.
class PlainLineStep final : public LineStep {
public:
    PlainLineStep(const Target& target, const Node& node, const char* name, int axis, double cycles,
                  void (*kernel)(const Lines&))
        : LineStep(target, node, name, axis, cycles), kernel_(kernel) {}

private:
    void run_lines(const Frame& /*frame*/, int /*share*/, Range /*bundle*/, const Lines& lines) const override {
        kernel_(lines);
    }

    void (*kernel_)(const Lines&);
};

class NormStep final : public LineStep {
public:
    NormStep(const Target& target, const Node& node, const graph::Norm& norm)
        : LineStep(target, node, "norm", node.outputs[0].rank - 1, 3 + chain_cycles(node.chain)), norm_(norm) {
        const Index length = node.outputs[0].last().extent;
        most_lines_ = std::max<Index>(1, 2048 / length);
        temporary_at_ = reserve<float>(has_chain() ? most_lines_ * length : 0);
    }

private:
    bool has_chain() const { return !node_.chain.empty() || node_.outputs[0].type != DataType::float32; }

    void run_lines(const Frame& frame, int share, Range bundle, const Lines& lines) const override {
        if (!has_chain()) return kernels_.normalize(norm_.centred, norm_.epsilon, lines);
        Lines staged = lines;
        staged.out = frame.scratch(share, temporary_at_);
        staged.out_line_step = lines.length;
        kernels_.normalize(norm_.centred, norm_.epsilon, staged);
        Operands operands{{{staged.out, lines.length}}};
        for (std::size_t input = 1; input < node_.inputs.size(); ++input) {
            const Block<void> block = block_of(frame, input + 1, bundle);
            operands[input] = {block.data, block.pitch, block.stride};
        }
        run_chain(kernels_, node_, node_.chain, DataType::float32, operands, block_of(frame, 0, bundle), lines.count,
                  lines.length);
    }

    graph::Norm norm_;
    std::size_t temporary_at_;
};

class ReduceStep final : public LineStep {
public:
    // In two phases, each thread reduces its own stretch of every line into its scratch, and one then combines those.
    enum class Phase { whole, parts, combine };

    ReduceStep(const Target& target, const Node& node, const graph::Reduce& reduce, Phase phase, int parts)
        : LineStep(target, node, "reduce", reduce.axis, 1), reduce_(reduce), phase_(phase), parts_(parts) {
        if (phase == Phase::whole) return;
        shares = phase == Phase::parts ? parts : 1;
        reserve<float>(node.outputs[0].count());
    }

    void run(const Frame& frame, int share) const override {
        if (phase_ == Phase::whole) return LineStep::run(frame, share);
        const Range all{0, static_cast<Index>(node_.outputs[0].count())};
        Lines lines = lines_of(frame, all);
        if (phase_ == Phase::parts) {
            const Range stretch = part_of(lines.length, share, shares);
            lines = {lines.count,
                     static_cast<int>(stretch.size()),
                     lines.in + stretch.begin * lines.in_step,
                     lines.in_line_step,
                     lines.in_step,
                     frame.scratch(share, 0),
                     1,
                     1};
            return run_lines(frame, share, all, lines);
        }
        lines = {
            lines.count,         parts_, frame.scratch(0, 0), 1, frame.scratch(1, 0) - frame.scratch(0, 0), lines.out,
            lines.out_line_step, 1};
        kernels_.reduce(graph::second_stage(reduce_.kind), reduce_.scale, lines, nullptr, 0);
    }

private:
    void run_lines(const Frame& frame, int /*share*/, Range bundle, const Lines& lines) const override {
        const Block<void> centre = node_.inputs.size() > 1 ? block_of(frame, 2, bundle) : Block<void>{};
        kernels_.reduce(reduce_.kind, phase_ == Phase::whole ? reduce_.scale : 1, lines,
                        static_cast<const float*>(centre.data), centre.pitch);
    }

    graph::Reduce reduce_;
    Phase phase_;
    int parts_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Reduce& reduce, Steps& steps) {
    // Along the outermost axis, as in global pooling, a thread should read the pixels that it wrote.
    const View& in = node.inputs[0];
    const int parts = target.shares_for(static_cast<double>(in.count()) / target.kernels.lanes * 2);
    using Phase = ReduceStep::Phase;
    if (parts > 1 && reduce.axis == 0 && in.rank <= 2 && in[0].extent >= 8 * parts) {
        steps.push_back(std::make_unique<ReduceStep>(target, node, reduce, Phase::parts, parts));
        steps.push_back(std::make_unique<ReduceStep>(target, node, reduce, Phase::combine, parts));
    } else {
        steps.push_back(std::make_unique<ReduceStep>(target, node, reduce, Phase::whole, 1));
    }
}

void add_steps(const Target& target, const Node& node, const graph::Norm& norm, Steps& steps) {
    steps.push_back(std::make_unique<NormStep>(target, node, norm));
}

void add_steps(const Target& target, const Node& node, const graph::Softmax& softmax, Steps& steps) {
    steps.push_back(std::make_unique<PlainLineStep>(target, node, "softmax", softmax.axis, 10, target.kernels.softmax));
}

void add_steps(const Target& target, const Node& node, const graph::Scan& scan, Steps& steps) {
    steps.push_back(std::make_unique<PlainLineStep>(target, node, "scan", scan.axis, 8, target.kernels.scan));
}

}  // namespace dunnock::cpu
