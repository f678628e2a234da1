#include "layer/cpu/steps/conv.h"
#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/packed_product.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

// The second operand is packed a block of columns at a time.
class MatMulStep final : public Step {
public:
    MatMulStep(const Target& target, const Node& node)
        : Step(target, node, "matmul"),
          leading_(node.outputs[0].rank - 2),
          height_(node.outputs[0][leading_].extent),
          width_(node.outputs[0].last().extent),
          depth_(node.inputs[0].last().extent),
          rows_(count_of(node.outputs[0], leading_ + 1)),
          panels_(divide_up(width_, panel_width)),
          block_panels_(std::min(panels_, std::clamp<Index>(1024 / depth_, 1, 6) * 4)),
          finisher_(kernels_, node, 2),
          grid_(target.shares_for(static_cast<double>(rows_ + 4 * count_of(node.outputs[0], leading_)) *
                                  static_cast<double>(panels_ * depth_) / 2),
                rows_, std::min(height_, chunk_rows), panels_),
          product_(target, node,
                   {std::min(height_, chunk_rows), node.inputs[0][leading_].stride, node.inputs[0].last().stride},
                   node.inputs[1], std::min(width_, block_panels_ * panel_width)) {
        if (product_.rounds()) name = "matmul bf16";
        shares = grid_.shares();
        product_at_ = reserve<std::byte>(product_.scratch_bytes());
        temporary_at_ = reserve<float>(finisher_.needs_temporary() ? chunk_rows * block_panels_ * panel_width : 0);
    }

    void run(const Frame& frame, int share) const override {
        auto* scratch = frame.scratch<std::byte>(share, product_at_);
        product_.start(scratch);
        const Range panels = grid_.panels(panels_, share);
        for_each_piece(grid_.rows(rows_, share), height_, height_, [&](Range matrix) {
            for (Index panel = panels.begin; panel < panels.end; panel += block_panels_) {
                const Index end = std::min(width_, std::min(panels.end, panel + block_panels_) * panel_width);
                const Range columns{panel * panel_width, end};
                product_.pack(frame, matrix.begin / height_, columns, scratch);
                for_each_piece(matrix, finisher_.period(), chunk_rows,
                               [&](Range chunk) { multiply(frame, share, chunk, columns); });
            }
        });
    }

private:
    static constexpr Index chunk_rows = 48;

    void multiply(const Frame& frame, int share, Range rows, Range columns) const {
        const View& a = node_.inputs[0];
        const Block<float> temporary{frame.scratch(share, temporary_at_), columns.size()};
        const Finisher::Place place = finisher_.place(frame, rows.begin, columns.begin, temporary);
        product_.multiply(frame.at(a, offset_of(a, leading_ + 1, rows.begin)), rows.size(), depth_, columns.size(),
                          place.epilogue, frame.scratch<std::byte>(share, product_at_));
        finisher_.complete(place, rows.size(), columns.size());
    }

    int leading_;
    Index height_, width_, depth_, rows_, panels_, block_panels_;
    Finisher finisher_;
    Grid grid_;
    PackedProduct product_;
    std::size_t product_at_, temporary_at_;
};

// For a row or two of each matrix, as in attention to a cache.
class FewRowsStep final : public Step {
public:
    static bool suits(const Node& node) {
        const View &a = node.inputs[0], &b = node.inputs[1];
        const int last = a.rank - 1;
        return a[last - 1].extent <= 2 && node.outputs[0].type == DataType::float32 &&
               (b.unit_stride(last) || (b.unit_stride(last - 1) && a.unit_stride(last)));
    }

    FewRowsStep(const Target& target, const Node& node)
        : Step(target, node, "matmul"),
          rows_(count_of(node.outputs[0], node.outputs[0].rank - 1)),
          panels_(divide_up(node.outputs[0].last().extent, panel_width)),
          finisher_(kernels_, node, 2),
          grid_(target.shares_for(static_cast<double>(node.macs()) / 4), rows_, 2, panels_) {
        shares = grid_.shares();
    }

    void run(const Frame& frame, int share) const override {
        const View &a = node_.inputs[0], &b = node_.inputs[1];
        const int leading = a.rank - 2;
        const Range rows = grid_.rows(rows_, share), columns = grid_.panels(panels_, share).times(panel_width);
        const auto width = static_cast<int>(std::min<Index>(columns.end, b.last().extent) - columns.begin);
        const Index stride = b.last().extent > 1                                    ? b.last().stride
                             : b[leading].stride == 1 && a.unit_stride(leading + 1) ? 0
                                                                                    : 1;
        const auto matrix_of = [&](Index row) {
            return frame.at(b, offset_of(b, leading, row / a[leading].extent) + columns.begin * stride);
        };
        for (Index row = rows.begin; row < rows.end;) {
            // Two rows that meet one matrix, as heads that share their keys do, read it once.
            const float* matrix = matrix_of(row);
            const int count = row + 1 < rows.end && matrix_of(row + 1) == matrix ? 2 : 1;
            std::array<Finisher::Place, 2> places;
            std::array<Gemv, 2> works;
            for (int i = 0; i < count; ++i, ++row) {
                places[i] = finisher_.place(frame, row, columns.begin);
                works[i] = {frame.at(a, offset_of(a, leading + 1, row)),
                            a.last().stride,
                            {matrix, b[leading].stride, stride},
                            a.last().extent,
                            width,
                            places[i].epilogue};
            }
            kernels_.gemv(works.data(), count);
            for (int i = 0; i < count; ++i) finisher_.complete(places[i], 1, width);
        }
    }

private:
    Index rows_, panels_;
    Finisher finisher_;
    Grid grid_;
};

}  // namespace

void add_steps(const Target& target, const Node& node, const graph::MatMul& /*matmul*/, Steps& steps) {
    if (FewRowsStep::suits(node)) return steps.push_back(std::make_unique<FewRowsStep>(target, node));
    steps.push_back(std::make_unique<MatMulStep>(target, node));
}

}  // namespace dunnock::cpu
