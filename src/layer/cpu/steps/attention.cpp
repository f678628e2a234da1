#include "layer/cpu/steps/packed_product.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

// A few queries at a time meet all the keys, so that their scores stay in the cache and no matrix of them is ever held.
class AttentionStep final : public Step {
public:
    AttentionStep(const Target& target, const Node& node, float scale)
        : Step(target, node, "attention"),
          queries_(node.inputs[0]),
          keys_(node.inputs[1]),
          values_(node.inputs[2]),
          mask_(node.inputs.size() > 3 ? &node.inputs[3] : nullptr),
          leading_(queries_.rank - 2),
          depth_(queries_.last().extent),
          length_(keys_.last().extent),
          width_(values_.last().extent),
          rows_(count_of(queries_, leading_ + 1)),
          pitch_(Index{divide_up(length_, panel_width) | 1} * panel_width),  // odd, to spread over the cache's sets
          chunk_rows_(std::min<Index>(queries_[leading_].extent, 48)),
          scale_(scale),
          by_keys_(target, node, {chunk_rows_, queries_[leading_].stride, queries_.last().stride}, keys_, length_),
          by_values_(target, node, {chunk_rows_, pitch_, 1}, values_, width_) {
        if (by_keys_.rounds() || by_values_.rounds()) name = "attention bf16";
        shares = static_cast<int>(std::min<Index>(target.shares_for(static_cast<double>(node.macs()) / 32), rows_));
        scales_at_ = reserve<float>(length_);
        keys_at_ = reserve<std::byte>(by_keys_.scratch_bytes());
        values_at_ = reserve<std::byte>(by_values_.scratch_bytes());
        scores_at_ = reserve<float>(chunk_rows_ * pitch_);
    }

    void run(const Frame& frame, int share) const override {
        by_keys_.start(frame.scratch<std::byte>(share, keys_at_));
        by_values_.start(frame.scratch<std::byte>(share, values_at_));
        std::fill_n(frame.scratch(share, scales_at_), length_, scale_);

        const Index height = queries_[leading_].extent;
        const Range all = part_of(rows_, share, shares);
        for_each_piece(all, height, height, [&](Range rows) {
            const Index matrix = rows.begin / height;
            const auto pack = [&](const PackedProduct& product, const View& view, std::size_t at) {
                // Neighbouring heads may share their keys and values.
                if (rows.begin > all.begin &&
                    offset_of(view, leading_, matrix) == offset_of(view, leading_, matrix - 1))
                    return;
                product.pack(frame, matrix, {0, view.last().extent}, frame.scratch<std::byte>(share, at));
            };
            pack(by_keys_, keys_, keys_at_);
            pack(by_values_, values_, values_at_);
            for_each_piece(rows, height, chunk_rows_, [&](Range chunk) { attend(frame, share, chunk); });
        });
    }

private:
    // How many keys the rows see. Those after, which a causal mask hides, would get a weight of exactly zero.
    int visible_keys(Block<const float> mask, int rows) const {
        constexpr float hidden = -1e30F, shown = -1e20F;
        int visible = 1;
        for (Index row = rows - 1; row >= 0; --row) {
            const float* line = mask.data + row * mask.pitch;
            // A row with nothing shown spreads its weight over the hidden keys.
            if (!std::any_of(line, line + length_, [](float x) { return x > shown; })) return length_;
            int end = length_;
            while (end - panel_width >= visible && all_at_most(line + end - panel_width, hidden)) end -= panel_width;
            while (end > visible && line[end - 1] <= hidden) --end;
            visible = end;
        }
        return visible;
    }

    // Without an early exit, so that it is vectorised.
    static bool all_at_most(const float* panel, float limit) {
        int count = 0;
        for (int lane = 0; lane < panel_width; ++lane) count += panel[lane] <= limit ? 1 : 0;
        return count == panel_width;
    }

    // With a stride of 1, for which it may have to be copied to where the scores will go.
    Block<const float> mask_of(const Frame& frame, Range rows, float* scores) const {
        const float* first = frame.at(*mask_, offset_of(*mask_, leading_ + 1, rows.begin));
        const Index pitch = (*mask_)[leading_].stride;
        if (mask_->unit_stride(leading_ + 1)) return {first, pitch};
        const CopyBox box{
            {1, static_cast<int>(rows.size()), length_}, {0, pitch, mask_->last().stride}, {0, pitch_, 1}};
        kernels_.copy(sizeof(float), box, first, scores);
        return {scores, pitch_};
    }

    void attend(const Frame& frame, int share, Range rows) const {
        const View& out = node_.outputs[0];
        const auto count = static_cast<int>(rows.size());
        float* scores = frame.scratch(share, scores_at_);
        const Block<const float> mask = mask_ != nullptr ? mask_of(frame, rows, scores) : Block<const float>{};
        const int visible = mask_ != nullptr ? visible_keys(mask, count) : length_;
        by_keys_.multiply(frame.at(queries_, offset_of(queries_, leading_ + 1, rows.begin)), count, depth_, visible,
                          {.scale = frame.scratch(share, scales_at_),
                           .residual = mask.data,
                           .residual_pitch = mask.pitch,
                           .out = scores,
                           .out_pitch = pitch_},
                          frame.scratch<std::byte>(share, keys_at_));
        kernels_.softmax({count, visible, scores, pitch_, 1, scores, pitch_, 1});
        by_values_.multiply(scores, count, visible, width_,
                            {.rounds = out.type == DataType::bfloat16,
                             .out = frame.at<void>(out, offset_of(out, leading_ + 1, rows.begin)),
                             .out_pitch = out[leading_].stride},
                            frame.scratch<std::byte>(share, values_at_));
    }

    const View &queries_, &keys_, &values_, *mask_;
    int leading_, depth_, length_, width_;
    Index rows_, pitch_, chunk_rows_;
    float scale_;
    PackedProduct by_keys_, by_values_;
    std::size_t scales_at_, keys_at_, values_at_, scores_at_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::Attention& attention, Steps& steps) {
    steps.push_back(std::make_unique<AttentionStep>(target, node, attention.scale));
}

}  // namespace dunnock::cpu
