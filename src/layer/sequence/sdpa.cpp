#include <cmath>

#include "layer/sequence/attention.h"
#include "layer/sequence/sequence.h"

namespace dunnock {
namespace {

// [heads, positions, width]; a matrix is one head.
Shape as_heads(const Shape& shape) {
    require(shape.d() == 1, "expected [heads,positions,width], but found {}", shape);
    return {shape.c(), shape.h(), shape.w()};
}

// Scaled dot-product attention on queries, keys and values that are already split into heads.
class Sdpa final : public AttentionOperator {
    void load_param(const ParamDict& params) override {
        AttentionOperator::load_param(params);
        scale_ = params.get(6, 0.0F);
        int8_ = params.flag(18);
    }

    Arity arity() const override { return arity_with(3); }

    bool grows(int output) const override { return output > 0; }

    bool is_like(const Operator& other) const override {
        const auto* twin = dynamic_cast<const Sdpa*>(&other);
        return twin != nullptr && has_inputs_of(*twin) && scale_ == twin->scale_ && int8_ == twin->int8_;
    }

    Attention attention(int width) const {
        return {scale_ != 0 ? scale_ : 1 / std::sqrt(static_cast<float>(width)), int8_};
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const Shape query = as_heads(in[0]);
        std::array<Shape, 2> caches;
        for (int cache = 0; cache < 2; ++cache) {
            const Shape current = as_heads(in[1 + cache]), past = past_of(in, cache);
            require(past.empty() || as_heads(past).with(1, current[1]) == current,
                    "the past {} and the current {} must differ only in their positions", past, in[1 + cache]);
            caches[cache] = current.with(1, std::int64_t{current[1]} + (past.empty() ? 0 : past.h()));
            if (1 + cache < std::ssize(out)) out[1 + cache] = past.empty() ? in[1 + cache] : caches[cache];
        }
        const Shape &key = caches[0], &value = caches[1];
        require(key[2] == query[2], "the queries {} and the keys {} differ in width", in[0], in[1]);
        require(key.without(2) == value.without(2), "the keys {} and the values {} differ in heads or positions", key,
                value);
        require(query[0] % key[0] == 0, "{} query heads cannot share {} key heads equally", query[0], key[0]);
        Attention::check(query[0], query[1], key[1], mask_of(in));
        out[0] = query.with(2, value[2]);
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        const auto heads = [](const Mat& x) { return x.reshape(x.w, x.h, x.c); };
        std::array<Mat, 2> caches;
        for (int cache = 0; cache < 2; ++cache) {
            caches[cache] = appended(past_of(in, cache), heads(in[1 + cache]), 1);
            if (1 + cache < std::ssize(out)) copy_into(caches[cache], out[1 + cache]);
        }
        out[0] = attention(in[0].w).forward(heads(in[0]), caches[0], caches[1], mask_of(in), opt);
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> shapes,
               std::span<Value> out) const override {
        const auto heads = [&](const Value& x) { return b.reshape(x, as_heads(x.shape())); };
        std::array<Value, 2> caches;
        for (int cache = 0; cache < 2; ++cache) {
            caches[cache] = appended(b, past_of(in, cache), heads(in[1 + cache]), 1);
            if (1 + cache < std::ssize(out)) out[1 + cache] = b.reshape(caches[cache], shapes[1 + cache]);
        }
        out[0] = attention(in[0][-1]).lower(b, heads(in[0]), caches[0], caches[1], mask_of(in));
    }

    float scale_ = 0;
    bool int8_ = false;
};

}  // namespace

void add_sdpa_layers(Registry& registry) { registry.add<Sdpa>("SDPA"); }

}  // namespace dunnock
