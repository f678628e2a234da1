#include "layer/cuda/kernels/hardware.cuh"
// The rest also compiles for the host, after another hardware header.
#include "layer/cuda/kernels/entries.cuh"
