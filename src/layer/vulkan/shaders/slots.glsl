// A launch's memory. Slot n is binding n + 1, seen as words, pairs and quads.

#define SLOT(name, slot, access)                                                                  \
    layout(binding = slot + 1, std430) access buffer name##_as_words { uint name##_words[]; };    \
    layout(binding = slot + 1, std430) access buffer name##_as_pairs { uvec2 name##_pairs[]; };   \
    layout(binding = slot + 1, std430) access buffer name##_as_quads { uvec4 name##_quads[]; };

SLOT(in0, 0, readonly)
SLOT(in1, 1, readonly)
SLOT(in2, 2, readonly)
SLOT(in3, 3, readonly)
SLOT(in4, 4, readonly)
SLOT(in5, 5, readonly)
SLOT(weights, weights_slot, readonly)
SLOT(tables, tables_slot, readonly)
SLOT(spare, spare_slot, coherent)
SLOT(counters, counters_slot, coherent)
#ifdef KERNEL_recurrent  // its threads read each other's results
SLOT(result, result_slot, coherent)
#else
SLOT(result, result_slot, restrict)
#endif

// A slot is nearly always a constant by the time that the driver compiles this, so one line is left.
#define LOAD_INPUT(view)                                           \
    if (last_operand >= 5 && slot == 5) return in5##view[index];   \
    if (last_operand >= 4 && slot == 4) return in4##view[index];   \
    if (last_operand >= 3 && slot == 3) return in3##view[index];   \
    if (last_operand >= 2 && slot == 2) return in2##view[index];   \
    if (slot == 1) return in1##view[index];                        \
    return in0##view[index];

uint load_32(int slot, int index) {
#ifdef KERNEL_recurrent
    if (slot == result_slot) return result_words[index];
    if (slot == spare_slot) return spare_words[index];
#endif
    if (slot == weights_slot) return weights_words[index];
    if (slot == tables_slot) return tables_words[index];
    LOAD_INPUT(_words)
}

uvec2 load_64(int slot, int index) { LOAD_INPUT(_pairs) }

uvec4 load_128(int slot, int index) {
    if (slot == weights_slot) return weights_quads[index];
    LOAD_INPUT(_quads)
}

uint load_16(int slot, int index) { return load_32(slot, index >> 1) >> (16 * (index & 1)) & 0xffffU; }
uint load_8(int slot, int index) { return load_32(slot, index >> 2) >> (8 * (index & 3)) & 0xffU; }

void store_32(int slot, int index, uint value) {
#ifdef KERNEL_recurrent
    if (slot == spare_slot) {
        spare_words[index] = value;
        return;
    }
#endif
    result_words[index] = value;
}

void store_64(int slot, int index, uvec2 value) { result_pairs[index] = value; }
void store_128(int slot, int index, uvec4 value) { result_quads[index] = value; }

// Other threads may own the rest of the word.
void store_part(int word, int shift, uint mask, uint value) {
    atomicAnd(result_words[word], ~(mask << shift));
    atomicOr(result_words[word], value << shift);
}
void store_16(int slot, int index, uint value) { store_part(index >> 1, 16 * (index & 1), 0xffffU, value); }
void store_8(int slot, int index, uint value) { store_part(index >> 2, 8 * (index & 3), 0xffU, value); }
