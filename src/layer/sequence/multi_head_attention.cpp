#include <cmath>

#include "layer/linear/weights.h"
#include "layer/sequence/attention.h"
#include "layer/sequence/sequence.h"

namespace dunnock {
namespace {

enum Projection { query, key, value, output };

constexpr std::array names{"the query", "the key", "the value"};

// [A,B,C] to [B,A,C].
Mat swap_outer_axes(const Mat& x) {
    Mat result = allocate({x.h, x.c, x.w});
    for (int a = 0; a < x.c; ++a) {
        for (int b = 0; b < x.h; ++b) std::copy_n(x.row(a * x.h + b), x.w, result.row(b * x.c + a));
    }
    return result;
}

// Attention between projections of the inputs, then a projection of its result. Caches are [embed_dim, positions].
class MultiHeadAttention final : public AttentionOperator {
    void load_param(const ParamDict& params) override {
        AttentionOperator::load_param(params);
        embed_ = load_count(params, 0, "embed_dim");
        heads_ = load_count(params, 1, "num_heads", 1);
        require(embed_ % heads_ == 0, "embed_dim {} does not divide into {} heads", embed_, heads_);
        shapes_[query] = filter_shape(load_count(params, 2, "weight_data_size"), embed_);
        shapes_[key] = {embed_, load_count(params, 3, "kdim", embed_)};
        shapes_[value] = {embed_, load_count(params, 4, "vdim", embed_)};
        shapes_[output] = {shapes_[query].inputs, embed_};
        scale_ = params.get(6, 1 / std::sqrt(static_cast<float>(head_width())));
        mode_ = Quantization(params.get(18, 0));
    }

    void load_model(WeightReader& reader) override {
        for (const Projection p : {query, key, value, output}) {
            weights_[p].read(reader, shapes_[p], mode_);
            weights_[p].set_bias(reader.raw(shapes_[p].outputs));
        }
        for (const Projection p : {query, key, value}) weights_[p].read_scales(reader, mode_, embed_, Grain::whole);
        weights_[output].read_scales(reader, mode_, 1, Grain::row);
        for (Weights& weights : weights_) weights.read_input_factors(reader, mode_);
    }

    Arity arity() const override { return arity_with(1); }

    int head_width() const { return embed_ / heads_; }
    // With fewer than three data inputs, the last one serves again.
    int input_of(int projection) const { return std::min(projection, data_inputs() - 1); }
    // Cross-attention takes a past as the whole of its keys and values.
    bool reuses(bool has_past) const { return has_past && data_inputs() > 1; }

    int rows_of(std::span<const Shape> in, int projection) const {
        const int rows = rows_of_width(in[input_of(projection)], shapes_[projection].inputs, names[projection]);
        Shape{rows, embed_}.count();
        return rows;
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const int queries = rows_of(in, query);
        std::array<Shape, 2> caches;
        for (int cache = 0; cache < 2; ++cache) {
            const Shape past = past_of(in, cache);
            require(past.empty() || to_matrix(past, "a cache")[0] == embed_,
                    "expected a cache of [{},positions], but found {}", embed_, past);
            const std::int64_t added = reuses(!past.empty()) ? 0 : rows_of(in, key + cache);
            caches[cache] = {embed_, (past.empty() ? 0 : past.w()) + added};
            if (1 + cache < std::ssize(out)) out[1 + cache] = caches[cache];
        }
        require(caches[0] == caches[1], "there are {} keys but {} values", caches[0][1], caches[1][1]);
        Attention::check(heads_, queries, caches[0][1], mask_of(in));
        out[0] = {queries, shapes_[output].outputs};
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const auto project = [&](int p) { return weights_[p].multiply(matrix_at(in[input_of(p)], 0), opt); };
        const auto split_heads = [&](const Mat& x) { return swap_outer_axes(x.reshape(head_width(), heads_, x.h)); };
        Mat queries = project(query);
        for (float& x : elements(queries)) x *= scale_;
        std::array<Mat, 2> sources;
        for (int cache = 0; cache < 2; ++cache) {
            const Mat past = past_of(in, cache);
            const Mat all = reuses(!past.empty()) ? past : appended(past, transposed(project(key + cache)), 1);
            if (1 + cache < std::ssize(out)) copy_into(all, out[1 + cache]);
            sources[cache] = split_heads(transposed(all));
        }
        const Mat heads =
            Attention{1, mode_.int8}.forward(split_heads(queries), sources[0], sources[1], mask_of(in), opt);
        out[0] = weights_[output].multiply(swap_outer_axes(heads).reshape(embed_, queries.h), opt);
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        const auto as_matrix = [&](const Value& x) { return b.reshape(x, {x.shape().h(), x[-1]}); };
        const auto project = [&](int p) { return weights_[p].multiply(b, as_matrix(in[input_of(p)])); };
        const auto split_heads = [&](const Value& x) {
            return b.reshape(x, {x[0], heads_, head_width()}).transpose(0, 1);
        };
        const Value queries = b.mul(project(query), scale_);
        std::array<Value, 2> sources;
        for (int cache = 0; cache < 2; ++cache) {
            const Value past = past_of(in, cache);
            const Value all =
                reuses(!past.empty()) ? as_matrix(past) : appended(b, past, project(key + cache).transpose(), 1);
            if (1 + cache < std::ssize(out)) out[1 + cache] = all;
            sources[cache] = split_heads(all.transpose());
        }
        const Value heads =
            Attention{1, mode_.int8}.lower(b, split_heads(queries), sources[0], sources[1], mask_of(in));
        const Value joined = b.copy(heads, std::array{1, 0, 2}).transpose(0, 1);
        out[0] = weights_[output].multiply(b, b.reshape(joined, queries.shape()));
    }

    int embed_ = 0, heads_ = 1;
    float scale_ = 1;
    Quantization mode_;
    std::array<FilterShape, 4> shapes_;
    std::array<Weights, 4> weights_;
};

}  // namespace

void add_multi_head_attention_layers(Registry& registry) { registry.add<MultiHeadAttention>("MultiHeadAttention"); }

}  // namespace dunnock
