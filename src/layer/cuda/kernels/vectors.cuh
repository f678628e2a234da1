#pragma once

#include "layer/cuda/launch.h"

// As much of GLSL's vectors as the kernels use.
namespace dunnock::cuda {

using gpu::uint;

template <typename T, int size>
struct alignas(sizeof(T) * size) Vector {
    T items[size];

    Vector() = default;
    FN explicit Vector(T all) {
        for (T& item : items) item = all;
    }
    FN Vector(T a, T b) : items{a, b} {}
    FN Vector(T a, T b, T c, T d) : items{a, b, c, d} {}

    FN T& operator[](int i) { return items[i]; }
    FN const T& operator[](int i) const { return items[i]; }
};

using vec4 = Vector<float, 4>;
using ivec4 = Vector<int, 4>;
using uvec2 = Vector<uint, 2>;
using uvec4 = Vector<uint, 4>;

FN vec4 operator+(vec4 a, vec4 b) { return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]}; }
FN vec4 operator-(vec4 a, vec4 b) { return {a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]}; }
FN vec4 operator*(vec4 a, vec4 b) { return {a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]}; }

}  // namespace dunnock::cuda
