#pragma once

#include "bindings.h"

// Mats to and from anything with the buffer protocol.
namespace dunnock::python {

// ncnn's value for "no axis is the batch".
constexpr int no_batch = 233;

// Borrows the memory when it is dense, aligned, writable and of a type that a Mat has; otherwise converts it.
PyMat from_array(nb::handle array, int batch_index);

// The buffer protocol of Mat. A buffer keeps the memory alive even if its Mat is released or assigned to.
int get_buffer(PyObject* self, Py_buffer* view, int flags) noexcept;
void release_buffer(PyObject* self, Py_buffer* view) noexcept;

// A function of the package's _arrays module, which is imported when first needed, and NumPy with it.
nb::object array_helper(const char* name);

}  // namespace dunnock::python
