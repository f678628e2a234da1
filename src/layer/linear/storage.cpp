#include <cstring>

#include "core/convert.h"
#include "layer/linear/linear.h"
#include "layer/linear/weights.h"

namespace dunnock {
namespace {

// Converts between element types.
class Cast final : public UnaryOperator {
    // Nothing for code 0, "unspecified".
    static std::optional<DataType> type_at(const ParamDict& params, int id) {
        constexpr std::array types{DataType::float32, DataType::float16, DataType::int8, DataType::bfloat16};
        const int code = params.get(id, 0);
        require(code >= 0 && code <= 4,
                "the type at id {} is {}, but must be 0 (any), 1 (float32), 2 (float16), 3 (int8) or 4 (bfloat16)", id,
                code);
        return code == 0 ? std::nullopt : std::optional(types[code - 1]);
    }

    void load_param(const ParamDict& params) override {
        from_ = type_at(params, 0);
        to_ = type_at(params, 1);
        if (from_ == to_) from_ = to_ = std::nullopt;
        require(to_ || !from_, "type_to (id 1) must be given when type_from is");
        require(to_ != DataType::int8, "a cast to int8 has no scale; use Quantize");
    }

    // ncnn records only the size of an element, so type_from says how to read the bits.
    bool accepts(int /*input*/, DataType type) const override { return size_of(from_.value_or(type)) == size_of(type); }

    Shape infer(const Shape& in) const override { return in.as(to_.value_or(in.type)); }

    void forward(const Mat& in, Mat& out, const Option& /*opt*/) const override {
        Mat source = in;
        source.type = from_.value_or(in.type);
        out = converted(source, out.type);
    }

    Value lower(Builder& b, const Value& in) const override {
        return to_ ? b.cast(in.reinterpret(from_.value_or(in.type())), *to_) : in;
    }

    std::optional<DataType> from_, to_;
};

// Chooses a memory layout in ncnn. All that is left of it here is the padding of axis 0 to a whole pack.
class Packing final : public UnaryOperator {
    void load_param(const ParamDict& params) override {
        const int pack = load_count(params, 0, "out_elempack", 1);
        multiple_ = params.flag(1) ? pack : 1;
    }

    bool accepts(int /*input*/, DataType /*type*/) const override { return true; }

    Shape infer(const Shape& in) const override { return in.with(0, round_up<std::int64_t>(in[0], multiple_)); }

    void forward(const Mat& in, Mat& out, const Option& /*opt*/) const override {
        std::memset(out.data, 0, out.total() * out.elemsize);
        copy_into(in, out);
    }

    Value lower(Builder& b, const Value& in) const override {
        const int added = infer(in.shape())[0] - in[0];
        return added == 0 ? in : b.pad(in, 0, 0, added);
    }

    int multiple_ = 1;
};

}  // namespace

void add_storage_layers(Registry& registry) {
    registry.add<Cast>("Cast");
    registry.add<Packing>("Packing");
}

}  // namespace dunnock
