#pragma once

#include "layer/linear/matrix.h"

namespace dunnock {

// softmax(scale * Q * K' + mask) * V for each head. Q is [H,L,D], K is [G,S,D], V is [G,S,Dv] and the result is
// [H,L,Dv]; H / G neighbouring heads share a key and a value. The mask may be empty.
struct Attention {
    float scale = 1;
    bool int8 = false;

    static void check(int heads, int queries, int keys, const Shape& mask);
    Mat forward(const Mat& query, const Mat& key, const Mat& value, const Mat& mask, const Option& opt) const;
    Value lower(Builder& b, const Value& query, const Value& key, const Value& value, const Value& mask) const;
};

// The inputs that attention layers take after their data: a mask, and then the past keys and values.
class AttentionOperator : public Operator {
protected:
    void load_param(const ParamDict& params) override {
        has_mask_ = params.flag(5);
        has_cache_ = params.flag(7);
    }

    int extra_inputs() const { return (has_mask_ ? 1 : 0) + (has_cache_ ? 2 : 0); }
    int data_inputs() const { return input_count - extra_inputs(); }
    bool has_inputs_of(const AttentionOperator& other) const {
        return has_mask_ == other.has_mask_ && has_cache_ == other.has_cache_;
    }
    Arity arity_with(int min_data) const {
        return {min_data + extra_inputs(), 3 + extra_inputs(), 1, has_cache_ ? 3 : 1};
    }
    bool accepts_empty(int input) const override { return has_cache_ && input >= input_count - 2; }

    // Each is empty when the layer has none. Cache 0 holds the keys and cache 1 the values.
    template <typename Blob>
    Blob mask_of(std::span<const Blob> in) const {
        return has_mask_ ? in[data_inputs()] : Blob();
    }
    template <typename Blob>
    Blob past_of(std::span<const Blob> in, int cache) const {
        return has_cache_ ? in[input_count - 2 + cache] : Blob();
    }

private:
    bool has_mask_ = false, has_cache_ = false;
};

// A cache, which may be empty, followed along `axis` by the current positions. Their other extents are equal.
Mat appended(const Mat& past, const Mat& current, int axis);
Value appended(Builder& b, const Value& past, const Value& current, int axis);

}  // namespace dunnock
