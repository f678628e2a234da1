#include "layer/shape/border.h"

#include "core/convert.h"
#include "layer/shape/shape.h"

namespace dunnock {

Shape padded_shape(const Shape& in, const ByAxis& before, const ByAxis& after, Border border) {
    Shape result = in;
    for (int axis = 0; axis < in.rank(); ++axis) {
        const int least = std::min(before[axis], after[axis]), most = std::max(before[axis], after[axis]);
        require(least >= 0, "a pad is {}, but cannot be negative; Crop removes elements", least);
        require(border != Border::reflect || most < in[axis], "axis {} of {} is too short to reflect {} elements", axis,
                in, most);
        result = result.with(axis, std::int64_t{in[axis]} + before[axis] + after[axis]);
    }
    return result;
}

int border_source(Border border, int index, int extent) {
    const int nearest = std::clamp(index, 0, extent - 1);
    if (nearest == index || border == Border::edge) return nearest;
    return border == Border::reflect ? nearest - (index - nearest) : -1;
}

Value extend(Builder& b, const Value& x, const ByAxis& before, const ByAxis& after, Border border) {
    const int step = border == Border::reflect ? -1 : 0;
    std::vector<graph::Piece> pieces{{x}};
    for (int axis = 0; axis < x.rank(); ++axis) {
        // `count` elements of the border, from position `first` of the unpadded axis.
        const auto add_side = [&](graph::Piece piece, int first, int count) {
            if (count == 0) return;
            const int source = border_source(border, first, x[axis]);
            piece.source = step == 0
                               ? piece.source.slice(axis, source, 1).broadcast(piece.source.shape().with(axis, count))
                               : piece.source.slice(axis, source, count, step);
            piece.first[axis] = before[axis] + first;
            pieces.push_back(piece);
        };
        for (std::size_t i = 0, inner = pieces.size(); i < inner; ++i) {
            pieces[i].first[axis] = before[axis];
            add_side(pieces[i], -before[axis], before[axis]);
            add_side(pieces[i], x[axis], after[axis]);
        }
    }
    return pieces.size() == 1 ? x : b.assemble(padded_shape(x.shape(), before, after, border), pieces);
}

namespace {

class Padding final : public Mover<UnaryOperator> {
    NamedAxes before_{}, after_{};
    Border border_ = Border::constant;
    float value_ = 0;
    int channel_value_count_ = 0;
    Mat channel_values_;

    void load_param(const ParamDict& params) override {
        before_ = NamedAxes::load(params, {2, 0, 7, 7});
        after_ = NamedAxes::load(params, {3, 1, 8, 8});
        border_ = load_choice(params, 4, "type", Border::constant, Border::reflect);
        value_ = params.get(5, 0.0F);
        channel_value_count_ = params.get(6, 0);
    }

    void load_model(WeightReader& weights) override {
        if (channel_value_count_ != 0) channel_values_ = weights.raw(channel_value_count_);
    }

    // Front and behind pad the channels of rank 3, but only the depth of rank 4.
    static ByAxis at_rank(NamedAxes pads, int rank) {
        if (rank == 4) pads.c = 0;
        return pads.at_rank(rank);
    }

    bool per_channel(int rank) const { return border_ == Border::constant && channel_value_count_ != 0 && rank >= 3; }

    // The constant, in a shape that stretches to the result's.
    Mat fill(const Shape& result) const {
        if (!per_channel(result.rank())) return converted(mat_of({&value_, 1}), result.type);
        return reshaped(converted(channel_values_.range(0, result.c()), result.type),
                        keeping(result, channel_axis(result)));
    }

    Shape infer(const Shape& in) const override {
        const Shape result = padded_shape(in, at_rank(before_, in.rank()), at_rank(after_, in.rank()), border_);
        require(!per_channel(in.rank()) || channel_value_count_ >= result.c(),
                "it has pad values for {} channels, but its result {} has {}", channel_value_count_, result,
                result.c());
        return result;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape shape = Shape::of(in), result = Shape::of(out);
        const ByAxis before = at_rank(before_, in.dims);
        if (border_ == Border::constant) {
            paste(stretched(fill(result), result, opt), out, {}, opt);
            paste(in, out, before, opt);
        } else {
            reindex(in, out, opt,
                    [&](int axis, int i) { return border_source(border_, i - before[axis], shape[axis]); });
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        const int rank = in.rank();
        const ByAxis before = at_rank(before_, rank), after = at_rank(after_, rank);
        if (border_ != Border::constant) return extend(b, in, before, after, border_);
        const Shape result = infer(in.shape());
        return b.pad(in, std::span(before).first(rank), std::span(after).first(rank),
                     per_channel(rank) ? b.constant(fill(result)) : b.full(result, value_));
    }
};

}  // namespace

void add_padding_layer(Registry& registry) { registry.add<Padding>("Padding"); }

}  // namespace dunnock
