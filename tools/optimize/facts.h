#pragma once

#include <vector>

#include "model/editable_model.h"

namespace dunnock::edit {

// What is true of a blob's shape whatever the model is fed. Blobs with equal facts have equal shapes.
struct Facts {
    int least_rank = 1, most_rank = 4;
    int channels = 0;  // the extent of axis 0; or a negative number, shared by blobs in which it is the same
    int plane = 0;     // a number shared by blobs whose other extents are the same

    bool has_rank(int rank) const { return least_rank == rank && most_rank == rank; }
    bool operator==(const Facts&) const = default;
};

// For each blob. With `trust_inputs`, an input has the rank that its Input layer declares.
std::vector<Facts> find_facts(const EditableModel& model, bool trust_inputs);

}  // namespace dunnock::edit
