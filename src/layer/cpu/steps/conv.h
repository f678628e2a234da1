#pragma once

#include "layer/cpu/steps/winograd_scheme.h"

// The ways to run a Conv besides the implicit GEMM.
namespace dunnock::cpu {

std::unique_ptr<Step> depthwise_step(const Target& target, const Node& node);

// Null unless the whole input is one dense row of the product.
std::unique_ptr<Step> lone_row_step(const Target& target, const Node& node);

// Whether the node would best read `input`, whose channels are planes, as it lies.
bool suits_planes(const Target& target, const Node& node, const View& input);
std::unique_ptr<Step> planar_step(const Target& target, const Node& node);

std::unique_ptr<Step> winograd_step(const Target& target, const Node& node, const WinogradScheme& scheme);

// The vectors of sums that one pixel takes.
double product_vectors(const Kernels& kernels, const FilterShape& shape);

// None unless the convolution is of a 2-D image.
std::optional<RowMap> conv_rows(const Node& node, double cycles, Index least_pixels);

// Threads as a grid over a product's rows and its panels of columns.
struct Grid {
    int row_parts, panel_parts;

    // Rows come first, because then a thread reads what it wrote itself in the step before. With fewer than
    // `least_rows` each, reading all the weights would cost more than that saves.
    Grid(int threads, Index rows, Index least_rows, Index panels) : row_parts(threads) {
        while (row_parts > 1 &&
               (threads % row_parts != 0 || (rows < least_rows * row_parts && panels * row_parts > threads)))
            --row_parts;
        row_parts = static_cast<int>(std::min<Index>(row_parts, rows));
        panel_parts = static_cast<int>(std::min<Index>(threads / row_parts, panels));
    }

    int shares() const { return row_parts * panel_parts; }
    Range rows(Index count, int share) const { return part_of(count, share / panel_parts, row_parts); }
    Range panels(Index count, int share) const { return part_of(count, share % panel_parts, panel_parts); }
};

// Some neighbouring panels of one group of a filter.
struct PanelRun {
    int group, panel;
    int column, columns;  // among all the filter's outputs
};

template <typename Visit>
void for_each_panel_run(const Filter& filter, Range panels, Index most, Visit visit) {
    const int group_panels = filter.group_panels(), group_outputs = filter.shape().group_outputs();
    for (auto panel = static_cast<int>(panels.begin); panel < panels.end;) {
        const int group = panel / group_panels, first = panel - group * group_panels;
        const auto count = static_cast<int>(std::min<Index>({most, panels.end - panel, group_panels - first}));
        visit(PanelRun{group, panel, group * group_outputs + first * panel_width,
                       std::min(count * panel_width, group_outputs - first * panel_width)});
        panel += count;
    }
}

}  // namespace dunnock::cpu
