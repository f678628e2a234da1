#include <cstring>

#include "core/limits.h"
#include "layer/shape/shape.h"

// Layers that put the elements of one input in another order.
namespace dunnock {
namespace {

class Permute final : public Mover<UnaryOperator> {
    int code_ = 0;

    void load_param(const ParamDict& params) override { code_ = load_bounded(params, 0, "order_type", 0, 0, 23); }

    // The code counts through the permutations in lexicographic order.
    ByAxis order(const Shape& in) const {
        ByAxis axes{0, 1, 2, 3};
        for (int i = 0; i < code_ && in.rank() > 1; ++i) {
            require(std::next_permutation(axes.begin(), axes.begin() + in.rank()),
                    "order_type is {}, but the input {} has only orders 0 to {}", code_, in, i);
        }
        return axes;
    }

    Shape infer(const Shape& in) const override {
        const ByAxis axes = order(in);
        Shape result = in;
        for (int axis = 0; axis < in.rank(); ++axis) result = result.with(axis, in[axes[axis]]);
        return result;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape shape = Shape::of(in);
        const ByAxis axes = order(shape);
        rearrange(in, out, opt, [&](int axis, int i) { return i * shape.split(axes[axis]).inner; });
    }

    Value lower(Builder& /*b*/, const Value& in) const override {
        return in.permute(std::span<const int>(order(in.shape()).data(), in.rank()));
    }
};

class Flip final : public Mover<UnaryOperator> {
    std::vector<int> axes_;

    void load_param(const ParamDict& params) override { axes_ = params.ints(0); }

    Shape infer(const Shape& in) const override {
        axis_set(in, axes_);
        return in;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape shape = Shape::of(in);
        const AxisSet flipped = axis_set(shape, axes_);
        reindex(in, out, opt, [&](int axis, int i) { return contains(flipped, axis) ? shape[axis] - 1 - i : i; });
    }

    Value lower(Builder& /*b*/, const Value& in) const override {
        const AxisSet flipped = axis_set(in.shape(), axes_);
        Value x = in;
        for (int axis = 0; axis < in.rank(); ++axis) x = contains(flipped, axis) ? x.flip(axis) : x;
        return x;
    }
};

// Repeats the whole input along each axis.
class Tile final : public Mover<UnaryOperator> {
    int axis_ = 0, tiles_ = 1;
    std::vector<int> repeats_;

    void load_param(const ParamDict& params) override {
        axis_ = params.get(0, 0);
        tiles_ = params.get(1, 1);
        repeats_ = params.ints(2);
        require(repeats_.size() <= 4, "it has {} repeats, but a blob has 4 axes at most", repeats_.size());
    }

    // A rank-3 input gains its fourth axis as d, inside the channels.
    Shape block(const Shape& in) const {
        const int rank = static_cast<int>(repeats_.size());
        return in.rank() == 3 && rank == 4 ? in.inserting(1, 1) : raised(in, rank);
    }

    Shape infer(const Shape& in) const override {
        Shape result = block(in);
        const auto repeat = [&](int axis, std::int64_t times) { result = result.with(axis, result[axis] * times); };
        // As in ncnn, an axis that is negative or too large repeats nothing.
        if (repeats_.empty() && (in.rank() == 1 || (axis_ >= 0 && axis_ < in.rank())))
            repeat(axis_in(in, axis_), tiles_);
        for (int axis = -static_cast<int>(repeats_.size()); const int times : repeats_) repeat(axis++, times);
        return result;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape shape = block(Shape::of(in));
        reindex(reshaped(in, shape), out, opt, [&](int axis, int i) { return i % shape[axis]; });
    }

    Value lower(Builder& b, const Value& in) const override {
        const Shape result = infer(in.shape());
        Value x = b.reshape(in, block(in.shape()));
        for (int axis = x.rank() - 1; axis >= 0; --axis) {
            if (x[axis] == result[axis]) continue;
            x = b.reshape(x.insert_axis(axis, result[axis] / x[axis]), x.shape().with(axis, result[axis]));
        }
        return x;
    }
};

// A vector becomes a diagonal of a square of zeros, and a matrix gives one of its diagonals.
class Diag final : public Mover<UnaryOperator> {
    int row_ = 0, column_ = 0;  // where the diagonal starts

    void load_param(const ParamDict& params) override {
        const int diagonal = load_bounded(params, 0, "diagonal", 0, -INT_MAX, INT_MAX);
        row_ = std::max(-diagonal, 0);
        column_ = std::max(diagonal, 0);
    }

    Shape infer(const Shape& in) const override {
        require(in.rank() <= 2, "it takes a vector or a matrix, not {}", in);
        const std::int64_t side = std::int64_t{in.w()} + row_ + column_;
        if (in.rank() == 1) return Shape{side, side}.as(in.type);
        const int length = std::min(in.h() - row_, in.w() - column_);
        return length > 0 ? Shape{length}.as(in.type) : Shape();
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        if (out.empty()) return;
        const std::int64_t width = in.dims == 1 ? out.w : in.w;
        const auto position = [&](int /*axis*/, int i) { return (row_ + i) * width + column_ + i; };
        if (in.dims == 2) return rearrange(in, out, opt, position);
        const std::byte* source = in;
        std::byte* square = out;
        std::memset(square, 0, out.total() * out.elemsize);
        for (int i = 0; i < in.w; ++i) {
            std::memcpy(square + position(0, i) * in.elemsize, source + i * in.elemsize, in.elemsize);
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        const Shape result = infer(in.shape());
        if (result.empty()) return {};
        const int side = result[0];
        if (in.rank() == 2) return in.slice(0, row_, side).slice(1, column_, side).diagonal(0, 1, side);
        // In row-major order, `side` zeros lie between neighbours on a diagonal.
        const int first = row_ * side + column_, gaps = in[0] - 1;
        const Value last = b.pad(in.slice(0, gaps, 1), 0, 0, side * side - first - gaps * (side + 1) - 1);
        if (gaps == 0) return b.reshape(b.pad(last, 0, first, 0), result);
        const Value spaced = b.pad(in.slice(0, 0, gaps).insert_axis(1), 1, 0, side);
        const Value rest = b.pad(b.reshape(spaced, {std::int64_t{gaps} * (side + 1)}), 0, first, 0);
        return b.reshape(b.concat(std::array{rest, last}, 0), result);
    }
};

// Deals the channels out of their groups in turn.
class ShuffleChannel final : public Mover<UnaryOperator> {
    int group_ = 1;
    bool reverse_ = false;

    int groups(int channels) const { return reverse_ ? channels / group_ : group_; }

    void load_param(const ParamDict& params) override {
        group_ = load_bounded(params, 0, "group", 1, 1, INT_MAX);
        reverse_ = params.flag(1);
    }

    Shape infer(const Shape& in) const override {
        require(in.c() % group_ == 0, "the {} channels of {} do not divide into {} groups", in.c(), in, group_);
        return in;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const int count = groups(in.c);
        reindex(in, out, opt, [&](int axis, int i) { return axis == 0 ? i % count * (in.c / count) + i / count : i; });
    }

    Value lower(Builder& b, const Value& in) const override {
        const int count = groups(in.shape().c()), length = in[0] / count;
        return b.reshape(in.windows(0, count, length, length).transpose(0, 1), in.shape());
    }
};

// How the channels on the deep side are ordered, outermost first: by the shallow side's channel, and by the row and
// the column within a block of pixels.
using BlockOrder = std::array<int, 3>;
enum BlockAxis { channel, row, column };
constexpr BlockOrder pytorch_order{channel, row, column}, tensorflow_order{row, column, channel};

// Trades square blocks of pixels for channels, or the reverse.
class BlockShuffle : public Mover<UnaryOperator> {
protected:
    int side_ = 1;
    BlockOrder order_ = pytorch_order;

    void load_param(const ParamDict& params) override {
        side_ = load_bounded(params, 0, "the block's side", 1, 1, limits::window);
        order_ = params.flag(1) ? tensorflow_order : pytorch_order;
    }

    int place_of(BlockAxis axis) const {
        return static_cast<int>(std::find(order_.begin(), order_.end(), axis) - order_.begin());
    }
    // The deep side's channel axis, taken apart.
    Shape parts(int shallow_channels) const {
        return Shape{side_, side_, side_}.with(place_of(channel), shallow_channels);
    }
};

class Reorg : public BlockShuffle {
    Shape infer(const Shape& in) const override {
        require(in.rank() <= 3 && in.h() >= side_ && in.w() >= side_, "it takes [C,H,W] of at least {} by {}, not {}",
                side_, side_, in);
        return Shape{parts(in.c()).count(), in.h() / side_, in.w() / side_}.as(in.type);
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape deep = parts(in.c);
        rearrange(in, out, opt, [&](int axis, std::int64_t i) {
            if (axis > 0) return i * side_ * (axis == 1 ? in.w : 1);
            const auto part = [&](BlockAxis of) { return i / deep.split(place_of(of)).inner % deep[place_of(of)]; };
            return (part(channel) * in.h + part(row)) * in.w + part(column);
        });
    }

    Value lower(Builder& b, const Value& in) const override {
        const Shape result = infer(in.shape());
        const Value image = b.reshape(in, raised(in.shape(), 3));
        // [C, H, row, W, column], so a BlockAxis is half of its position.
        const Value blocks = image.windows(2, result[2], side_, side_).windows(1, result[1], side_, side_);
        const Value deep = blocks.permute({2 * order_[0], 2 * order_[1], 2 * order_[2], 1, 3});
        return b.reshape(b.copy(deep, std::array{3, 4, 0, 1, 2}), result);
    }
};

class Focus final : public Reorg {
    void load_param(const ParamDict& /*params*/) override {
        side_ = 2;
        order_ = {column, row, channel};
    }
};

class PixelShuffle final : public BlockShuffle {
    Shape infer(const Shape& in) const override {
        const std::int64_t side = side_;
        require(in.rank() <= 3 && in.c() >= side * side, "it takes [C,H,W] with at least {} channels, not {}",
                side * side, in);
        return Shape{in.c() / (side * side), in.h() * side, in.w() * side}.as(in.type);
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const Shape deep = parts(out.c);
        rearrange(in, out, opt, [&](int axis, std::int64_t i) {
            const std::int64_t step = deep.split(place_of(static_cast<BlockAxis>(axis))).inner * in.h * in.w;
            return axis == channel ? i * step : i % side_ * step + i / side_ * (axis == row ? in.w : 1);
        });
    }

    Value lower(Builder& b, const Value& in) const override {
        const Shape shape = raised(in.shape(), 3), result = infer(shape), deep = parts(result[0]);
        const Value used = b.reshape(in, shape).slice(0, 0, static_cast<int>(deep.count()));
        const Value blocks = b.reshape(used, deep.appending(shape.h()).appending(shape.w()));
        const Value spread = blocks.permute({place_of(channel), 3, place_of(row), 4, place_of(column)});
        // A few channels are a picture, which every later step, and the caller, takes best as planes.
        return b.reshape(result[0] <= 4 ? b.copy(spread, std::array{0, 1, 2, 3, 4}) : spread, result);
    }
};

}  // namespace

void add_reorder_layers(Registry& registry) {
    registry.add<Permute>("Permute");
    registry.add<Flip>("Flip");
    registry.add<Tile>("Tile");
    registry.add<Diag>("Diag");
    registry.add<ShuffleChannel>("ShuffleChannel");
    registry.add<Reorg>("Reorg");
    registry.add<Focus>("YoloV5Focus");
    registry.add<PixelShuffle>("PixelShuffle");
}

}  // namespace dunnock
