#pragma once

#include <omp.h>

#include <algorithm>
#include <span>
#include <vector>

#include "dunnock/option.h"

namespace dunnock {

// A buffer for each thread of an OpenMP loop. It is made beforehand, since a parallel region must not throw.
template <typename T>
class Scratch {
public:
    Scratch(std::size_t length, int threads) : length_(length), cells_(length * threads) {}

    std::span<T> mine() { return {cells_.data() + length_ * omp_get_thread_num(), length_}; }

private:
    std::size_t length_;
    std::vector<T> cells_;
};

// No more threads than iterations, so that idle ones cost no Scratch.
inline int threads_for(int iterations, const Option& opt) { return std::max(1, std::min(iterations, opt.num_threads)); }

}  // namespace dunnock
