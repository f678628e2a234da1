#pragma once

#include <initializer_list>
#include <string_view>

#include "model/editable_model.h"

// What the rules ask about a single layer.
namespace dunnock::edit {

// BinaryOp's id 0.
enum BinaryCode : int { op_add = 0, op_sub = 1, op_mul = 2, op_div = 3, op_rsub = 7 };

bool is_one_of(const EditableLayer& layer, std::initializer_list<std::string_view> types);
bool is_convolution(const EditableLayer& layer);    // over two axes, with or without groups
bool is_deconvolution(const EditableLayer& layer);  // likewise
bool is_scalar_op(const EditableLayer& layer);      // a BinaryOp of one input and a parameter
bool is_tensor_op(const EditableLayer& layer);      // a BinaryOp of two inputs

// Whether the rules know its type, and ncnn and Dunnock read its line alike. They do not when a number is spelled as
// the wrong type, or with more digits than ncnn can read.
bool is_understood(const EditableLayer& layer);

// The rank and the extent of axis 0 that an Input, a MemoryData or a Reshape without an expression spells out.
struct SpelledShape {
    int rank, first;
};
SpelledShape spelled_shape(const EditableLayer& layer);

}  // namespace dunnock::edit
