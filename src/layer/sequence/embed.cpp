#include "core/convert.h"
#include "layer/linear/weights.h"
#include "layer/sequence/sequence.h"

namespace dunnock {
namespace {

// Looks up a row of a table for each int32 index. The table stays in the type that the file stored.
class Embed final : public UnaryOperator {
    void load_param(const ParamDict& params) override {
        width_ = load_count(params, 0, "num_output");
        rows_ = load_count(params, 1, "input_dim");
        const int count = load_count(params, 3, "weight_data_size");
        require(count == std::int64_t{rows_} * width_, "weight_data_size (id 3) is {}, but the table is {} by {}",
                count, rows_, width_);
        has_bias_ = params.flag(2);
        int8_ = params.flag(18);
    }

    void load_model(WeightReader& reader) override {
        table_ = reader.stored(std::int64_t{rows_} * width_).reshape(width_, rows_);
        if (has_bias_) bias_ = reader.raw(width_);
        if (!int8_) return require_float_weights(table_.type);
        require(table_.type == DataType::int8, "int8_scale_term (id 18) is set, but the table is stored as {}",
                table_.type);
        step_ = 1 / reader.raw(1)[0];
    }

    bool accepts(int /*input*/, DataType type) const override { return size_of(type) == 4; }

    // Only the first row of the input is read.
    Shape infer(const Shape& in) const override { return {in.w(), width_}; }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
#pragma omp parallel for num_threads(opt.num_threads)
        for (int t = 0; t < in.w; ++t) {
            const std::int64_t row = std::clamp(elements<std::int32_t>(in)[t], 0, rows_ - 1);
            for (int i = 0; i < width_; ++i) {
                out.row(t)[i] =
                    load_element(table_.data, table_.type, row * width_ + i) * step_ + (has_bias_ ? bias_[i] : 0);
            }
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        Value indices = in.reinterpret(DataType::int32);
        while (indices.rank() > 1) indices = indices.pick(0, 0);
        const Value y = b.mul(b.cast(b.gather(b.constant(table_), indices), DataType::float32), step_);
        return has_bias_ ? b.add(y, b.constant(bias_)) : y;
    }

    int width_ = 0, rows_ = 0;
    bool has_bias_ = false, int8_ = false;
    Mat table_, bias_;
    float step_ = 1;
};

}  // namespace

void add_embed_layers(Registry& registry) { registry.add<Embed>("Embed"); }

}  // namespace dunnock
