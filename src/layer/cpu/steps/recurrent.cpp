

#include "layer/cpu/steps/walk.h"
#include "layer/cpu/weight_cache.h"

namespace dunnock::cpu {
namespace {

using graph::Cell;
using graph::Op;

// Time steps follow one another, so threads divide only the batch.
class RecurrentStep final : public Step {
public:
    RecurrentStep(const Target& target, const Node& node, const graph::Recurrent& cell)
        : Step(target, node, "recurrent"),
          cell_(cell),
          gates_(cell.hidden->shape().outputs),
          states_(cell.hidden->shape().inputs),
          units_(gates_ / (cell.cell == Cell::lstm  ? 4
                           : cell.cell == Cell::gru ? 3
                                                    : 1)) {
        shares = std::min(target.threads, node.outputs[0][0].extent);
        if (cell.hidden->type() == DataType::int8) starts_ = target.weights.int8_starts(cell.hidden);
        steps_at_ = reserve<int>(std::max(states_, units_));
        code_steps_at_ = reserve<int>(states_);
        codes_at_ = reserve<std::byte>((states_ + std::size_t{4}) * kernels_.code_bytes);
        sums_at_ = reserve<float>(gates_);
    }

    void run(const Frame& frame, int share) const override {
        const View &gates = node_.inputs[0], &out = node_.outputs[0];
        int* steps = frame.scratch<int>(share, steps_at_);
        kernels_.count_up(steps, std::max(states_, units_), 0, 1);
        kernels_.count_up(frame.scratch<int>(share, code_steps_at_), divide_up(states_, 4), 0, 4);
        float* sums = frame.scratch(share, sums_at_);
        const Range samples = part_of(out[0].extent, share, shares);
        for (Index sample = samples.begin; sample < samples.end; ++sample) {
            const auto first_of = [&](const View& view) { return frame.at(view, sample * view[0].stride); };
            const float* state = first_of(node_.inputs[1]);
            float* memory = cell_.cell == Cell::lstm ? first_of(node_.outputs[1]) : nullptr;
            if (memory != nullptr) std::copy_n(first_of(node_.inputs[2]), units_, memory);
            for (Index t = 0; t < out[1].extent; ++t) {
                const float* given = first_of(gates) + t * gates[1].stride;
                float* next = first_of(out) + t * out[1].stride;
                hidden_sums(frame, share, state, sums);
                switch (cell_.cell) {
                    case Cell::rnn: rnn(given, sums, next); break;
                    case Cell::lstm: lstm(given, sums, memory, steps, next); break;
                    case Cell::gru: gru(given, sums, state, next); break;
                }
                state = next;
            }
        }
    }

private:
    void apply(Op op, const float* x, const float* y, float* out, int count) const {
        kernels_.map(op, {x, 0}, {y, 0}, 0, {out, 0}, 1, count);
    }

    static Gemm one_row(const Filter& filter, const void* row, const int* steps, float* out) {
        static constexpr int first_row = 0;
        return {.a = row,
                .rows = &first_row,
                .row_count = 1,
                .steps = steps,
                .depth = filter.steps(),
                .kind = weights_kind(filter),
                .weights = filter.panel(0),
                .panel_bytes = static_cast<Index>(filter.panel_bytes()),
                .columns = filter.shape().outputs,
                .epilogue = {.out = out}};
    }

    void hidden_sums(const Frame& frame, int share, const float* state, float* sums) const {
        if (cell_.hidden->type() != DataType::int8)
            return kernels_.gemm(one_row(*cell_.hidden, state, frame.scratch<int>(share, steps_at_), sums));
        float peak = 0;
        kernels_.reduce(graph::ReduceKind::max_abs, 1, {1, states_, state, 0, 1, &peak, 0, 0}, nullptr, 0);
        const float scale = peak > 0 ? 127 / peak : 1, inverse = 1 / scale;
        auto* codes = frame.scratch<std::byte>(share, codes_at_);
        kernels_.encode(DataType::float32, scale, {state, 0}, {codes, 0}, 1, states_);
        Gemm gemm = one_row(*cell_.hidden, codes, frame.scratch<int>(share, code_steps_at_), sums);
        gemm.start = starts_;
        gemm.epilogue.scale = cell_.hidden_scale;
        kernels_.gemm_int8(gemm);
        kernels_.map(Op::mul, {sums, 0}, {&inverse, 0, 0}, 0, {sums, 0}, 1, gates_);
    }

    void rnn(const float* given, float* sums, float* next) const {
        apply(Op::add, sums, given, sums, units_);
        apply(Op::tanh, sums, sums, next, units_);
    }

    void lstm(const float* given, float* sums, float* memory, const int* steps, float* next) const {
        float *input = sums, *forget = input + units_, *output = forget + units_, *candidate = output + units_;
        apply(Op::add, sums, given, sums, gates_);
        apply(Op::sigmoid, sums, sums, sums, 3 * units_);
        apply(Op::tanh, candidate, candidate, candidate, units_);
        apply(Op::mul, candidate, input, candidate, units_);
        apply(Op::mul, memory, forget, memory, units_);
        apply(Op::add, memory, candidate, memory, units_);
        apply(Op::tanh, memory, memory, candidate, units_);
        apply(Op::mul, candidate, output, cell_.projection ? candidate : next, units_);
        if (cell_.projection) kernels_.gemm(one_row(*cell_.projection, candidate, steps, next));
    }

    void gru(const float* given, float* sums, const float* state, float* next) const {
        float *reset = sums, *update = reset + units_, *candidate = update + units_;
        apply(Op::add, sums, given, sums, 2 * units_);
        apply(Op::sigmoid, sums, sums, sums, 2 * units_);
        apply(Op::add, candidate, cell_.new_gate_bias, candidate, units_);
        apply(Op::mul, candidate, reset, candidate, units_);
        apply(Op::add, candidate, given + (candidate - sums), candidate, units_);
        apply(Op::tanh, candidate, candidate, candidate, units_);
        // (1 - update) * candidate + update * state
        apply(Op::sub, state, candidate, next, units_);
        apply(Op::mul, next, update, next, units_);
        apply(Op::add, next, candidate, next, units_);
    }

    const graph::Recurrent& cell_;
    int gates_, states_, units_;
    const std::int32_t* starts_ = nullptr;
    std::size_t steps_at_, code_steps_at_, codes_at_, sums_at_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Recurrent& recurrent, Steps& steps) {
    steps.push_back(std::make_unique<RecurrentStep>(target, node, recurrent));
}

}  // namespace dunnock::cpu
