// Attention and Recurrent.
#include "layer/gpu/planner/planner.h"
#include "layer/gpu/weights.h"

namespace dunnock::gpu {
namespace {

using graph::Cell;

static_assert(cell_rnn == static_cast<int>(Cell::rnn) && cell_lstm == static_cast<int>(Cell::lstm) &&
              cell_gru == static_cast<int>(Cell::gru));

// A cell whose weights one unit reads about as quickly as a launch starts runs many steps in each.
constexpr int most_looped_weights = 128 * 128, most_looped_steps = 64;

// [N,T,C] as [N,count] from step `first`, for a walk whose columns are the steps.
View steps_of(View view, int first, int count) {
    view.offset += first * view[1].stride;
    view[1].extent = count;
    view.rank = 2;
    return view;
}

// [N,T,C] at one step.
View at_step(View view, int step) {
    view.offset += step * view[1].stride;
    view.erase(1);
    return view;
}

// [N,C] as an image of one pixel.
View as_pixels(View view) {
    while (view.rank < 5) view.insert(1, {});
    return view;
}

}  // namespace

void add_launches(Planner& planner, const Node& node, const graph::Attention& attention) {
    const View &queries = node.inputs[0], &result = node.outputs[0];
    const int row_axis = result.rank - 2, rows = result[row_axis].extent;
    std::vector<Operand> operands{
        {result_slot, result}, {0, queries}, {1, transposed(node.inputs[1])}, {2, node.inputs[2]}};
    const DataType type = planner.product_type(node);
    const auto suits_matrices = [&](const Operand& operand) {
        return lies_in_pieces(operand.view, type) && operand.view.last().extent <= matrix_attention_width;
    };
    const bool matrices = planner.traits.matrix_attention && type != DataType::float32 &&
                          std::all_of(operands.begin() + 1, operands.end(), suits_matrices);

    Launch& launch = planner.add(matrices ? Kernel::matrix_attention : Kernel::attention, node);
    Arguments& arguments = launch.arguments;
    const View keys = operands[2].view, values = operands[3].view;
    operands[2].view[row_axis] = operands[3].view[row_axis] = {rows, 0};
    if (node.inputs.size() > 3) operands.push_back({3, node.inputs[3]});
    planner.walk(launch, operands);
    arguments.walk.layouts[1].format = format_of(keys);
    arguments.walk.layouts[2].format = format_of(values);
    arguments.sequence = {keys[row_axis].extent, keys.last().extent,     0, rows,
                          keys[row_axis].stride, values[row_axis].stride};
    arguments.lines.second = node.inputs.size() > 3 ? 1 : 0;
    arguments.lines.factor = attention.scale;
    Product& product = arguments.product;
    product.type = static_cast<int>(type);
    product.row_tiles = divider(divide_up(rows, matrices ? matrix_attention_rows : 8));
    product.column_tiles = divider(matrices ? 1 : divide_up(arguments.walk.columns, 64));
    launch.groups = arguments.walk.rows / rows * product.row_tiles.value * product.column_tiles.value;
}

void add_launches(Planner& planner, const Node& node, const graph::Recurrent& recurrent) {
    const View& states = node.outputs[0];
    const bool lstm = recurrent.cell == Cell::lstm, integer = recurrent.hidden->type() == DataType::int8;
    const FilterShape& shape = recurrent.hidden->shape();
    const int gates = lstm ? 4 : recurrent.cell == Cell::gru ? 3 : 1, units = shape.outputs / gates;
    const bool looped = !recurrent.projection && std::int64_t{units} * shape.inputs <= most_looped_weights;
    const int teams = looped ? power_of_two(units, group_threads) : 2, lanes = group_threads / teams;
    const Region weights =
        planner.shared({Shared::Form::gates, recurrent.hidden, type_float32, gates}, gate_bytes(shape, gates));
    int scale = -1, bias = -1;

    for (int step = 0, count = 0; step < states[1].extent; step += count) {
        count = looped ? std::min(most_looped_steps, states[1].extent - step) : 1;
        std::vector<Operand> operands{{result_slot, steps_of(states, step, count)},
                                      {0, steps_of(node.inputs[0], step, count)},
                                      {1, step == 0 ? node.inputs[1] : at_step(states, step - 1)}};
        if (lstm)
            operands.insert(operands.end(),
                            {{2, step == 0 ? node.inputs[2] : node.outputs[1]}, {spare_slot, node.outputs[1]}});
        if (recurrent.projection) operands[0].view = Planner::scratch_view(node.outputs[1], DataType::float32);

        Launch& launch = planner.add(Kernel::recurrent, node);
        planner.walk(launch, operands);
        if (step == 0 && integer) scale = planner.table(launch, recurrent.hidden_scale.data, shape.outputs);
        if (step == 0 && gates == 3) bias = planner.table(launch, recurrent.new_gate_bias.data, units);
        if (scale >= 0 || bias >= 0) launch.slots[tables_slot].buffer = tables_buffer;
        launch.slots[weights_slot] = weights;
        Arguments& arguments = launch.arguments;
        arguments.product.scale = scale, arguments.product.bias = bias;
        arguments.sequence = {count, shape.inputs, units, 0, 0, 0};
        const Divider parts = divider(looped ? 1 : divide_up(units, teams));
        arguments.lines = {lanes, teams, parts, 0, static_cast<int>(recurrent.cell), integer ? 1 : 0, 0};
        launch.groups = arguments.walk.rows * parts.value;

        if (!recurrent.projection) continue;
        Node projection(graph::Conv{.filter = recurrent.projection, .scale = {}, .bias = {}});
        projection.inputs = {as_pixels(operands[0].view)};
        projection.outputs = {as_pixels(at_step(states, step))};
        add_convolution(planner, node, projection, DataType::float32);
    }
}

}  // namespace dunnock::gpu
