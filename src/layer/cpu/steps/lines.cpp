// The steps that work along one axis.
#include "layer/cpu/steps/chain.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

// How many lines lie interleaved in each dense slab of the views, if they are too few or too short to fill vectors
// and there are enough slabs to do so. Otherwise 0.
int lines_in_small_slabs(const Node& node, int axis, int lanes) {
    const View& in = node.inputs[0];
    const int length = in[axis].extent, lines = axis + 1 == in.rank ? 1 : in.last().extent;
    const auto has_slabs = [&](const View& view) {
        return (view[axis].extent == 1 || view[axis].stride == lines) && (lines == 1 || view.last().stride == 1);
    };
    const bool small =
        lines == 1 ? length < 2 * lanes : lines < lanes && length <= 256 / lines && node.inputs.size() == 1;
    return small && length > 1 && axis + 2 >= in.rank && count_of(in, axis) >= lanes && has_slabs(in) &&
                   has_slabs(node.outputs[0])
               ? lines
               : 0;
}

// Deals the lines along `axis` to threads, in bundles whose lines are evenly spaced. A small slab counts as one line
// until its bundle is transposed.
class LineStep : public Step {
public:
    LineStep(const Target& target, const Node& node, const char* name, int axis, double cycles_per_vector)
        : Step(target, node, name),
          axis_(axis),
          slab_lines_(lines_in_small_slabs(node, axis, kernels_.lanes)),
          starts_{node.outputs[0]} {
        starts_.insert(starts_.end(), node.inputs.begin(), node.inputs.end());
        for (View& view : starts_) {
            view[axis].extent = 1;
            if (slab_lines_ > 1) view[axis + 1].extent = 1;
        }
        graph::coalesce(starts_);
        count_ = starts_[0].count();
        // Neighbouring lines are dealt by the vector.
        grain_ = transposes() || (starts_[1].last().stride == 1 && count_ > panel_width) ? panel_width : 1;
        const double vectors = static_cast<double>(node.inputs[0].count()) / kernels_.lanes +
                               static_cast<double>(count_) / static_cast<double>(grain_) * 4;
        shares = static_cast<int>(std::min<Index>(
            target.shares_for(vectors * (cycles_per_vector + (transposes() ? 6 : 0))), divide_up(count_, grain_)));
        // Threads that wrote short runs side by side would fight over cache lines.
        if (grain_ > 1 && !transposes() && node.outputs[0][axis].extent > 1)
            shares = static_cast<int>(std::clamp<Index>(count_ / 256, 1, shares));
        if (!transposes()) return;
        const Index slab = Index{node.inputs[0][axis].extent} * slab_lines_;
        most_lines_ = divide_up<Index>(64, slab) * panel_width;
        before_at_ = reserve<float>(most_lines_ * slab), after_at_ = reserve<float>(most_lines_ * slab);
    }

    void run(const Frame& frame, int share) const override {
        const Range grains = part_of(divide_up(count_, grain_), share, shares);
        const Index period = starts_[0].last().extent;
        for_each_piece({grains.begin * grain_, std::min(count_, grains.end * grain_)}, period, period, [&](Range run) {
            for (Range bundle{run.begin, 0}; bundle.begin < run.end; bundle.begin = bundle.end) {
                bundle.end = bundle.begin + std::min(most_lines_, run.end - bundle.begin);
                run_lines(frame, share, bundle, lines_of(frame, bundle));
            }
        });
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

    bool transposes() const { return slab_lines_ > 0; }

    // Calls kernel(lines). Small slabs go through scratch, where each has a lane to itself.
    template <typename Kernel>
    void in_whole_vectors(const Frame& frame, int share, const Lines& l, Kernel kernel) const {
        if (!transposes()) return kernel(l);
        float *before = frame.scratch(share, before_at_), *after = frame.scratch(share, after_at_);
        const int count = l.count * slab_lines_, results = node_.outputs[0][axis_].extent * slab_lines_;
        kernels_.copy(sizeof(float), {{1, l.length * slab_lines_, l.count}, {0, 1, l.in_line_step}, {0, l.count, 1}},
                      l.in, before);
        kernel({count, l.length, before, 1, count, after, 1, count});
        kernels_.copy(sizeof(float),
                      results > 1 ? CopyBox{{1, l.count, results}, {0, 1, l.count}, {0, l.out_line_step, 1}}
                                  : CopyBox{{1, 1, l.count}, {0, 0, 1}, {0, 0, l.out_line_step}},
                      after, l.out);
    }

    Index most_lines_ = INT32_MAX;

private:
    int axis_, slab_lines_;
    std::size_t before_at_ = 0, after_at_ = 0;
    graph::Views starts_;
    Index count_, grain_;
};

// Softmax and Scan.
class PlainLineStep final : public LineStep {
public:
    PlainLineStep(const Target& target, const Node& node, const char* name, int axis, double cycles,
                  void (*kernel)(const Lines&))
        : LineStep(target, node, name, axis, cycles), kernel_(kernel) {}

private:
    void run_lines(const Frame& frame, int share, Range /*bundle*/, const Lines& lines) const override {
        in_whole_vectors(frame, share, lines, kernel_);
    }

    void (*kernel_)(const Lines&);
};

class NormStep final : public LineStep {
public:
    NormStep(const Target& target, const Node& node, const graph::Norm& norm)
        : LineStep(target, node, "norm", node.outputs[0].rank - 1, 3 + chain_cycles(node.chain)), norm_(norm) {
        pitch_ = round_up<Index>(node.outputs[0].last().extent, panel_width);
        most_lines_ = std::min(most_lines_, std::max<Index>(1, 2048 / pitch_));
        temporary_at_ = reserve<float>(has_chain() ? most_lines_ * pitch_ : 0);
    }

private:
    bool has_chain() const { return !node_.chain.empty() || node_.outputs[0].type != DataType::float32; }

    void run_lines(const Frame& frame, int share, Range bundle, const Lines& lines) const override {
        Operands operands{};
        bool rows_share_operands = node_.outputs[0].type == DataType::float32;
        for (std::size_t input = 1; input < node_.inputs.size(); ++input) {
            const Block<void> block = block_of(frame, input + 1, bundle);
            operands[input] = {block.data, block.pitch, block.stride};
            rows_share_operands &= block.pitch == 0;
        }
        // Then the chain too can run while short lines are transposed.
        const bool chains_across = transposes() && rows_share_operands, chains_after = has_chain() && !chains_across;
        Lines staged = lines;
        if (chains_after) staged.out = frame.scratch(share, temporary_at_), staged.out_line_step = pitch_;
        in_whole_vectors(frame, share, staged, [&](const Lines& each) {
            kernels_.normalize(norm_.centred, norm_.epsilon, each);
            if (!chains_across || !has_chain()) return;
            for (Block<const void>& operand : operands) std::swap(operand.pitch, operand.stride);
            operands[0] = {each.out, each.out_step};
            run_chain(kernels_, node_, node_.chain, DataType::float32, operands, {each.out, each.out_step}, each.length,
                      each.count);
        });
        if (!chains_after) return;
        operands[0] = {staged.out, pitch_};
        run_chain(kernels_, node_, node_.chain, DataType::float32, operands, block_of(frame, 0, bundle), lines.count,
                  lines.length);
    }

    graph::Norm norm_;
    Index pitch_;
    std::size_t temporary_at_;
};

class ReduceStep final : public LineStep {
public:
    // In two phases, each thread reduces its own stretch of every line into its scratch, and one then combines those.
    enum class Phase { whole, parts, combine };

    ReduceStep(const Target& target, const Node& node, const graph::Reduce& reduce, Phase phase, int parts)
        : LineStep(target, node, "reduce", reduce.axis, reduce.exponentiates ? 6 : 1),
          reduce_(reduce),
          phase_(phase),
          parts_(parts) {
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
    void run_lines(const Frame& frame, int share, Range bundle, const Lines& lines) const override {
        const Block<void> centre = node_.inputs.size() > 1 ? block_of(frame, 2, bundle) : Block<void>{};
        in_whole_vectors(frame, share, lines, [&](const Lines& each) {
            const float scale = phase_ == Phase::whole ? reduce_.scale : 1;
            const auto* centres = static_cast<const float*>(centre.data);
            reduce_.exponentiates ? kernels_.sum_exponentials(scale, each, centres, centre.pitch)
                                  : kernels_.reduce(reduce_.kind, scale, each, centres, centre.pitch);
        });
    }

    graph::Reduce reduce_;
    Phase phase_;
    int parts_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Reduce& reduce, Steps& steps) {
    // Along the outermost axis, as in global pooling, a thread should read the pixels that it wrote.
    const View& in = node.inputs[0];
    const int parts =
        target.shares_for(static_cast<double>(in.count()) / target.kernels.lanes * (reduce.exponentiates ? 6 : 2));
    using Phase = ReduceStep::Phase;
    // Many results are dear to hand from thread to thread.
    const int least_stretch = node.outputs[0].count() <= 2048 ? 8 : 64;
    if (parts > 1 && reduce.axis == 0 && in.rank <= 2 && in[0].extent >= least_stretch * parts) {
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
