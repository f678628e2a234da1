#include <cmath>

#include "layer/linear/weights.h"
#include "layer/sequence/sequence.h"

namespace dunnock {
namespace {

using graph::Cell;

enum class Direction { forward, reverse, both };

float sigmoid(float x) { return 1 / (1 + std::exp(-x)); }

// Part `index` of `count` equal parts, sharing the data.
Mat part_of(const Mat& array, int index, int count) {
    const int length = static_cast<int>(array.total()) / count;
    return array.range(index * length, length);
}

// RNN, LSTM and GRU, in either direction or both. The states are h and, for an LSTM, the cell c.
class Recurrent final : public Operator {
public:
    explicit Recurrent(Cell cell)
        : cell_(cell),
          gates_(cell == Cell::lstm  ? 4
                 : cell == Cell::gru ? 3
                                     : 1),
          states_(cell == Cell::lstm ? 2 : 1) {}

private:
    // The weights of one direction.
    struct Pass {
        bool reverse = false;
        Weights hidden, projection;
        Mat new_gate_bias;
    };

    void load_param(const ParamDict& params) override {
        outputs_ = load_count(params, 0, "num_output");
        units_ = cell_ == Cell::lstm ? load_count(params, 3, "hidden_size", outputs_) : outputs_;
        int8_ = params.flag(8);
        const int code = params.get(2, 0);
        require(code >= 0 && code <= 2, "direction (id 2) is {}, but must be 0 (forward), 1 (reverse) or 2 (both)",
                code);
        const auto direction = static_cast<Direction>(code);
        passes_.resize(direction == Direction::both ? 2 : 1);
        passes_.back().reverse = direction != Direction::forward;
        input_shape_ =
            filter_shape(load_count(params, 1, "weight_data_size"), std::int64_t{directions()} * gates_ * units_);
    }

    void load_model(WeightReader& reader) override {
        const int count = directions(), sums = gates_ * units_;
        input_ = Weights(reader.filter(input_shape_));
        read_biases(reader);
        const Mat hidden = reader.stored(std::int64_t{count} * sums * outputs_);
        const Mat projection = units_ != outputs_ ? reader.stored(std::int64_t{count} * outputs_ * units_) : Mat();
        require_float_weights(projection.type);
        for (int d = 0; d < count; ++d) {
            passes_[d].hidden = Weights(Filter::of({sums, outputs_}, part_of(hidden, d, count)));
            if (projection.empty()) continue;
            passes_[d].projection = Weights(Filter::of({outputs_, units_}, part_of(projection, d, count)));
        }
        if (!int8_) {
            require_float_weights(input_.filter()->type());
            return require_float_weights(hidden.type);
        }
        input_.set_dynamic_scales(reader.raw(input_shape_.outputs), Grain::row);
        const Mat scales = reader.raw(input_shape_.outputs);
        for (int d = 0; d < count; ++d) passes_[d].hidden.set_dynamic_scales(part_of(scales, d, count), Grain::row);
    }

    // A GRU has a fourth row, for the hidden side of its new gate.
    void read_biases(WeightReader& reader) {
        const int count = directions(), sums = gates_ * units_;
        const Mat stored = reader.tagged(std::int64_t{count} * (cell_ == Cell::gru ? 4 : gates_) * units_);
        Mat bias = allocate({count, sums});
        for (int d = 0; d < count; ++d) {
            const Mat rows = part_of(stored, d, count);
            std::copy_n(&rows[0], sums, bias.row(d));
            if (cell_ == Cell::gru) passes_[d].new_gate_bias = rows.range(sums, units_);
        }
        input_.set_bias(bias.reshape(count * sums));
    }

    Arity arity() const override { return {1, 1 + states_, 1, 1 + states_}; }
    // States start at zero unless all are given.
    bool has_states() const { return input_count > states_; }
    bool accepts_empty(int input) const override { return input > 0 && !has_states(); }

    int directions() const { return static_cast<int>(passes_.size()); }
    Shape state_shape(int state) const { return {directions(), state == 0 ? outputs_ : units_}; }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const int steps = rows_of_width(in[0], input_shape_.inputs, "the input");
        Shape{steps, input_shape_.outputs}.count();
        out[0] = {steps, std::int64_t{directions()} * outputs_};
        for (int state = 0; state < states_; ++state) {
            const Shape expected = state_shape(state), given = has_states() ? in[1 + state] : expected;
            require(given.w() == expected.w() && given.count() == expected.count(),
                    "expected the initial {} state to be {}, but found {}", state == 0 ? "hidden" : "cell", expected,
                    given);
            if (1 + state < std::ssize(out)) out[1 + state] = given;
        }
    }

    // Advances h and c by one step; `x` holds the gates' input-side sums.
    void step(const Pass& pass, const float* x, Mat& h, Mat& c, const Option& opt) const {
        const Mat hidden = pass.hidden.multiply(h, opt);
        Mat next = allocate({1, units_});
        for (int j = 0; j < units_; ++j) {
            const auto at = [&](int gate) { return gate * units_ + j; };
            const auto sum = [&](int gate) { return x[at(gate)] + hidden[at(gate)]; };
            if (cell_ == Cell::rnn) {
                next[j] = std::tanh(sum(0));
            } else if (cell_ == Cell::lstm) {
                c[j] = sigmoid(sum(1)) * c[j] + sigmoid(sum(0)) * std::tanh(sum(3));
                next[j] = sigmoid(sum(2)) * std::tanh(c[j]);
            } else {
                const float fresh = std::tanh(x[at(2)] + sigmoid(sum(0)) * (hidden[at(2)] + pass.new_gate_bias[j]));
                next[j] = (1 - sigmoid(sum(1))) * fresh + sigmoid(sum(1)) * h[j];
            }
        }
        copy_into(pass.projection.filter() ? pass.projection.multiply(next, opt) : next, h);
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        std::array<Mat, 2> states;
        for (int state = 0; state < states_; ++state) {
            states[state] = 1 + state < std::ssize(out) ? out[1 + state] : allocate(state_shape(state));
            states[state].fill(0.0F);
            if (has_states()) copy_into(in[1 + state], states[state]);
        }
        const Mat sums = input_.multiply(matrix_at(in[0], 0), opt);
        for (int d = 0; d < directions(); ++d) {
            Mat h = part_of(states[0], d, directions()), c = part_of(states[1], d, directions());
            for (int i = 0; i < sums.h; ++i) {
                const int t = passes_[d].reverse ? sums.h - 1 - i : i;
                step(passes_[d], sums.row(t) + std::int64_t{d} * gates_ * units_, h, c, opt);
                std::copy_n(&h[0], outputs_, out[0].row(t) + std::int64_t{d} * outputs_);
            }
        }
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        const int steps = shapes[0][0], width = gates_ * units_;
        const Value sums = input_.multiply(b, b.reshape(in[0], {steps, input_shape_.inputs}));
        std::array<std::vector<Value>, 3> parts;  // of each output, by direction
        for (int d = 0; d < directions(); ++d) {
            const Pass& pass = passes_[d];
            const auto in_pass_order = [&](const Value& x) { return pass.reverse ? x.flip(0) : x; };
            const auto first = [&](int state) {
                if (state >= states_) return Value();
                const Shape shape = state_shape(state);
                return (has_states() ? b.reshape(in[1 + state], shape) : b.full(shape, 0)).pick(0, d);
            };
            const Value h = first(0), c = first(1);
            const auto [every_h, last_c] = b.recurrent(
                in_pass_order(sums.slice(1, d * width, width)), h, c,
                {cell_, pass.hidden.filter(), pass.hidden.scales(), pass.new_gate_bias, pass.projection.filter()});
            parts[0].push_back(in_pass_order(every_h));
            parts[1].push_back(every_h.pick(0, steps - 1));
            parts[2].push_back(last_c);
        }
        for (std::size_t i = 0; i < out.size(); ++i) {
            out[i] = b.reshape(directions() == 1 ? parts[i][0] : b.concat(parts[i], parts[i][0].rank() - 1), shapes[i]);
        }
    }

    Cell cell_;
    int gates_, states_;
    int outputs_ = 0, units_ = 0;
    bool int8_ = false;
    FilterShape input_shape_;
    Weights input_;  // of every gate of both directions, so that one product serves all steps
    std::vector<Pass> passes_;
};

}  // namespace

void add_recurrent_layers(Registry& registry) {
    registry.add<Recurrent>("RNN", Cell::rnn);
    registry.add<Recurrent>("LSTM", Cell::lstm);
    registry.add<Recurrent>("GRU", Cell::gru);
}

}  // namespace dunnock
