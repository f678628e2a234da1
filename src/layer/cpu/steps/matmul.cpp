#include "layer/cpu/steps/matmul.h"

#include "layer/cpu/steps/conv.h"
#include "layer/cpu/steps/finisher.h"
#include "layer/cpu/steps/walk.h"

namespace dunnock::cpu {
namespace {

// The second operand is packed into panels a block at a time, which then serve as a GEMM's weights.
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
                rows_, std::min<Index>(height_, 48), panels_) {
        shares = grid_.shares();
        steps_at_ = reserve<int>(depth_);
        rows_at_ = reserve<int>(chunk_rows);
        packed_at_ = reserve<float>(block_panels_ * panel_width * depth_);
        temporary_at_ = reserve<float>(finisher_.needs_temporary() ? chunk_rows * block_panels_ * panel_width : 0);
    }

    void run(const Frame& frame, int share) const override {
        const View& a = node_.inputs[0];
        int* steps = frame.scratch<int>(share, steps_at_);
        int* rows = frame.scratch<int>(share, rows_at_);
        kernels_.count_up(steps, depth_, 0, a.last().stride);
        kernels_.count_up(rows, chunk_rows, 0, a[leading_].stride);
        const Range panels = grid_.panels(panels_, share);
        for_each_piece(grid_.rows(rows_, share), height_, height_, [&](Range matrix) {
            for (Index panel = panels.begin; panel < panels.end; panel += block_panels_) {
                const Index end = std::min(width_, std::min(panels.end, panel + block_panels_) * panel_width);
                const Range columns{panel * panel_width, end};
                pack_panels(kernels_, frame, node_.inputs[1], matrix.begin / height_, columns,
                            frame.scratch(share, packed_at_));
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
        kernels_.gemm({.a = frame.at(a, offset_of(a, leading_ + 1, rows.begin)),
                       .rows = frame.scratch<int>(share, rows_at_),
                       .row_count = static_cast<int>(rows.size()),
                       .steps = frame.scratch<int>(share, steps_at_),
                       .depth = static_cast<int>(depth_),
                       .kind = Weights::float32,
                       .weights = frame.scratch<std::byte>(share, packed_at_),
                       .panel_bytes = depth_ * panel_width * Index{sizeof(float)},
                       .columns = static_cast<int>(columns.size()),
                       .epilogue = place.epilogue});
        finisher_.complete(place, rows.size(), columns.size());
    }

    int leading_;
    Index height_, width_, depth_, rows_, panels_, block_panels_;
    Finisher finisher_;
    Grid grid_;
    std::size_t steps_at_, rows_at_, packed_at_, temporary_at_;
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

void pack_panels(const Kernels& kernels, const Frame& frame, const View& matrices, Index matrix, Range columns,
                 float* packed) {
    const int leading = matrices.rank - 2;
    const Index depth = matrices[leading].extent, stride = matrices.last().stride;
    const Index whole = columns.size() / panel_width, left = columns.size() % panel_width;
    const auto copy = [&](Index panel, Index panels, Index width) {
        const CopyBox box{{static_cast<int>(panels), static_cast<int>(depth), static_cast<int>(width)},
                          {stride * panel_width, matrices[leading].stride, stride},
                          {depth * panel_width, panel_width, 1}};
        const Index first = offset_of(matrices, leading, matrix) + (columns.begin + panel * panel_width) * stride;
        kernels.copy(sizeof(float), box, frame.at(matrices, first), packed + panel * depth * panel_width);
    };
    if (whole > 0) copy(0, whole, panel_width);
    if (left > 0) copy(whole, 1, left);
}

void add_steps(const Target& target, const Node& node, const graph::MatMul& /*matmul*/, Steps& steps) {
    if (FewRowsStep::suits(node)) return steps.push_back(std::make_unique<FewRowsStep>(target, node));
    steps.push_back(std::make_unique<MatMulStep>(target, node));
}

}  // namespace dunnock::cpu
