#include "hardware.h"
// The very sources that nvcc compiles.
#include "layer/cuda/kernels/entries.cuh"
