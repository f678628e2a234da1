#pragma once

#include <gtest/gtest.h>

#include <numeric>

#include "net.h"

using Floats = std::vector<float>;

inline Floats values(const ncnn::Mat& mat) {
    const float* first = mat;
    return {first, first + mat.total() * mat.n};
}

// dims, w, h, d, c, n.
using Extents = std::vector<int>;
inline Extents extents(const ncnn::Mat& mat) { return {mat.dims, mat.w, mat.h, mat.d, mat.c, mat.n}; }

// Filled with 0, 1, 2 and so on.
inline ncnn::Mat counting(ncnn::Mat mat) {
    float* first = mat;
    std::iota(first, first + mat.total() * mat.n, 0.F);
    return mat;
}

// Feeds "x" and gives "y".
inline Floats run(const ncnn::Net& net, const ncnn::Mat& x) {
    ncnn::Extractor ex = net.create_extractor();
    ncnn::Mat y;
    EXPECT_EQ(ex.input("x", x), 0);
    EXPECT_EQ(ex.extract("y", y), 0);
    return values(y);
}

// Collects what Dunnock logs while it lives.
class Log {
public:
    Log() {
        text.clear();
        dunnock::set_log_handler([](dunnock::LogLevel, const char* message) { text += message; });
    }
    Log(const Log&) = delete;
    Log& operator=(const Log&) = delete;
    ~Log() { dunnock::set_log_handler(nullptr); }

    bool mentions(const char* words) const { return text.find(words) != std::string::npos; }

private:
    static inline std::string text;
};
