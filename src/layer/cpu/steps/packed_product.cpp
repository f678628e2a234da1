#include "layer/cpu/steps/packed_product.h"

#include <utility>

#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

constexpr Index step_bytes = Index{panel_width} * 4;

// Rounding an operand pays only if it then serves enough products. Arm's kernels need more of their operands' layout.
bool is_worth_rounding(const Target& target, const Node& node, PackedProduct::Rows rows, Index depth, Index columns) {
    return target.halves != nullptr && target.kernels.lanes == panel_width && node.may_round_to(target.halves->type) &&
           rows.stride == 1 && rows.most >= 16 && depth >= 32 && columns >= 32;
}

}  // namespace

PackedProduct::PackedProduct(const Target& target, const Node& node, Rows rows, const View& matrices,
                             Index most_columns)
    : kernels_(target.kernels),
      matrices_(matrices),
      rows_(rows),
      depth_(matrices[matrices.rank - 2].extent),
      halves_(is_worth_rounding(target, node, rows, depth_, most_columns) ? target.halves : nullptr),
      panel_bytes_((rounds() ? divide_up(depth_, 2) : depth_) * step_bytes) {
    const auto reserve = [&](Index bytes) {
        return std::exchange(scratch_bytes_, scratch_bytes_ + round_up<std::size_t>(bytes, cache_line));
    };
    reserve(depth_ * Index{sizeof(int)});
    rows_at_ = reserve(rows.most * Index{sizeof(int)});
    panels_at_ = reserve(divide_up(most_columns, panel_width) * panel_bytes_);
    unrounded_at_ = reserve(rounds() ? 2 * panel_bytes_ : 0);
    rounded_at_ = reserve(rounds() ? rows.most * rounded_pitch() * 2 : 0);
}

void PackedProduct::start(std::byte* scratch) const {
    kernels_.count_up(reinterpret_cast<int*>(scratch), depth_, 0, rounds() ? 2 : rows_.stride);
    kernels_.count_up(reinterpret_cast<int*>(scratch + rows_at_), rows_.most, 0,
                      rounds() ? rounded_pitch() : rows_.pitch);
    // The partner of an odd last step.
    if (rounds()) std::fill_n(scratch + unrounded_at_ + 2 * panel_bytes_ - step_bytes, step_bytes, std::byte{0});
}

void PackedProduct::pack(const Frame& frame, Index matrix, Range columns, std::byte* scratch) const {
    const int leading = matrices_.rank - 2;
    const Index stride = matrices_.last().stride, first = offset_of(matrices_, leading, matrix);
    std::byte* panel = scratch + panels_at_;
    for (Index column = columns.begin; column < columns.end;) {
        const Index width = std::min<Index>(columns.end - column, panel_width),
                    panels = rounds() ? 1 : (columns.end - column) / width;
        const CopyBox box{{static_cast<int>(panels), static_cast<int>(depth_), static_cast<int>(width)},
                          {stride * panel_width, matrices_[leading].stride, stride},
                          {depth_ * panel_width, panel_width, 1}};
        kernels_.copy(sizeof(float), box, frame.at(matrices_, first + column * stride),
                      rounds() ? scratch + unrounded_at_ : panel);
        if (rounds()) halves_->convert_weights(Weights::float32, scratch + unrounded_at_, round_up(depth_, 2), panel);
        column += panels * width, panel += panels * panel_bytes_;
    }
}

void PackedProduct::multiply(const float* a, Index rows, Index depth, Index columns, const Epilogue& epilogue,
                             std::byte* scratch) const {
    Gemm gemm{.a = a,
              .rows = reinterpret_cast<int*>(scratch + rows_at_),
              .row_count = static_cast<int>(rows),
              .steps = reinterpret_cast<int*>(scratch),
              .depth = static_cast<int>(depth),
              .kind = Weights::float32,
              .weights = scratch + panels_at_,
              .panel_bytes = panel_bytes_,
              .columns = static_cast<int>(columns),
              .epilogue = epilogue};
    if (!rounds()) return kernels_.gemm(gemm);
    auto* rounded = reinterpret_cast<std::uint16_t*>(scratch + rounded_at_);
    halves_->encode({a, rows_.pitch}, {rounded, rounded_pitch()}, gemm.row_count, gemm.depth);
    for (Index row = 0; row < rows && depth % 2 != 0; ++row) rounded[row * rounded_pitch() + depth] = 0;
    gemm.a = rounded, gemm.depth = divide_up(gemm.depth, 2), gemm.kind = Weights::halves;
    halves_->gemm(gemm);
}

}  // namespace dunnock::cpu
