// Copy, Gather and Map: a thread for each four columns of the result.

// Its row is past the walk's when the thread has nothing to do.
FN Place own_quad() {
    int index = group() * group_threads + thread();
    int column = 4 * modulo(index, args.walk.quads);
    return place_at(divide(index, args.walk.quads), column, args.walk.columns - column);
}

FN void copy_quad(int row_at, int target_at, Place place) {
    uvec4 bits = load_bits(0, format_of(0), row_at + place.column * step_of(0), step_of(0), place.count);
    int from = type_of(format_of(0)), to = type_of(format_of(result_slot)), step = step_of(result_slot);
    if (from != to) bits = encode(to, decode(from, bits));  // only one side is stored in 16 bits
    store_bits(result_slot, format_of(result_slot), target_at + place.column * step, step, place.count, bits);
}

FN void run_copy() {
    Place place = own_quad();
    if (place.row >= args.walk.rows) return;
    int row_at = worked_out(locate(0, place.row)), target_at = worked_out(locate(result_slot, place.row));
    await_inputs();
    copy_quad(row_at, target_at, place);
}

// The table's rows are the image's last axis.
FN void run_gather() {
    Place place = own_quad();
    if (place.row >= args.walk.rows) return;
    await_inputs();
    int index = min(max(int(load_32(1, locate(1, place.row))), 0), args.image.axes[2].inputs - 1);
    copy_quad(locate(0, place.row) + index * args.image.axes[2].step, locate(result_slot, place.row), place);
}

FN void run_map() {
    Place place = own_quad();
    if (place.row >= args.walk.rows) return;
    Starts starts = locate_pass(0, place), targets = locate_pass(result_slot, place);
    await_inputs();
    Loaded loaded = load_pass(0, starts, place), operand = load_first_operand(place);
    finish(decode_pass(0, loaded), operand, targets, place);
}
