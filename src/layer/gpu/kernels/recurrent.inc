// Time steps of a recurrent layer. The walk's rows are the samples, and the columns of slot 0 and of the result are the
// steps. Slots 1 and 2 hold the state and the cell before the first. The spare slot receives the cell.
// The weights are float32 [state][units][4 gates], and a team takes one unit at a time. A launch has several steps only
// when one group has all the units.

FN float sigmoid_of(float x) { return 1.0F / (1.0F + exp(-x)); }

FN vec4 hidden_sums(int state_slot, int state_at, int unit, float scale) {
    vec4 sums = vec4(0.0F);
    for (int k = own_lane(); k < args.sequence.width; k += args.lines.lanes) {
        vec4 state = vec4(load_float(state_slot, state_at + k));
        if (args.lines.second != 0) state = quantized(state, scale);
        sums = sums + state * decode(type_float32, load_128(weights_slot, k * args.sequence.units + unit));
    }
    return across_team(reduce_sum, sums);
}

FN float state_scale(int state_slot, int state_at) {
    float peak = 0.0F;
    for (int k = own_lane(); k < args.sequence.width; k += args.lines.lanes) {
        peak = max(peak, abs(load_float(state_slot, state_at + k)));
    }
    peak = team_total(reduce_max, vec4(peak));
    return peak > 0.0F ? 127.0F / peak : 1.0F;
}

FN void run_recurrent() {
    int row = divide(group(), args.lines.parts), units = args.sequence.units, cell = args.lines.kind;
    int gates = cell == cell_lstm ? 4 : cell == cell_gru ? 3 : 1;
    await_inputs();
    for (int t = 0; t < args.sequence.count; ++t) {
        int result_at = locate(result_slot, row) + t * step_of(result_slot);
        int state_slot = t == 0 ? 1 : result_slot,
            state_at = t == 0 ? locate(1, row) : result_at - step_of(result_slot);
        float scale = args.lines.second != 0 ? state_scale(state_slot, state_at) : 1.0F;
        for (int first = modulo(group(), args.lines.parts) * team_count(); first < units;
             first += args.lines.parts.value * team_count()) {
            int unit = min(first + own_team(), units - 1);
            vec4 sums = hidden_sums(state_slot, state_at, unit, scale);
            if (unit != first + own_team() || own_lane() != 0) continue;
            if (args.lines.second != 0) {
                uvec4 factors = load_bits(tables_slot, type_float32, args.product.scale + unit, units, gates);
                sums = sums * decode(type_float32, factors) * vec4(1.0F / scale);
            }
            int given_at = locate(0, row) + t * step_of(0) + unit;
            vec4 given = decode(type_float32, load_bits(0, type_float32, given_at, units, gates)), both = sums + given;
            float next = tanh(both[0]);
            if (cell == cell_lstm) {
                int memory_slot = t == 0 ? 2 : spare_slot;
                float memory = load_float(memory_slot, locate(memory_slot, row) + unit) * sigmoid_of(both[1]) +
                               sigmoid_of(both[0]) * tanh(both[3]);
                store_32(spare_slot, locate(spare_slot, row) + unit, floatBitsToUint(memory));
                next = sigmoid_of(both[2]) * tanh(memory);
            } else if (cell == cell_gru) {
                float hidden = sums[2] + load_float(tables_slot, args.product.bias + unit);
                float candidate = tanh(given[2] + sigmoid_of(both[0]) * hidden);
                next = candidate + sigmoid_of(both[1]) * (load_float(state_slot, state_at + unit) - candidate);
            }
            store_32(result_slot, result_at + unit, floatBitsToUint(next));
        }
        barrier_with_memory();
    }
}
