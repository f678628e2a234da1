#pragma once

#include "layer/cuda/kernels/prelude.cuh"

namespace dunnock::cuda {

// A group's part of a product.
struct GemmTile {
    template <typename Common>
    FN GemmTile(Common& t, int rows, int columns) {
        const Product& product = t.args.product;
        number = t.divide(group(), product.splits), split = t.modulo(group(), product.splits);
        const int band = t.divide(number, product.column_tiles), plane = t.divide(band, product.row_tiles);
        const int column_tile = t.modulo(number, product.column_tiles);
        row_tile = t.modulo(band, product.row_tiles);
        first_row = plane * product.plane_rows + row_tile * rows;
        first_column = plane * product.plane_columns + column_tile * columns;
        first_input = plane * product.plane_inputs;
        last_row = min(rows, product.rows - row_tile * rows) - 1;
        last_column = min(columns, product.columns - column_tile * columns) - 1;
        first_chunk = split * product.split_chunks;
        chunks = min(product.split_chunks, product.chunks - first_chunk);
    }

    int number, split, row_tile;
    int first_row, first_column;  // in the walk
    int first_input;
    int last_row, last_column;  // in the tile. Those past them repeat them, and are never stored.
    int first_chunk, chunks;    // of this split
};

}  // namespace dunnock::cuda
