#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/shape.h"

namespace dunnock {

// A list of prefix expressions over the extents of a layer's inputs, such as -1,*(0h,2),//(1w,4).
class ShapeExpression {
public:
    ShapeExpression() = default;
    // Fails on an unknown token, a missing operand, or an input number that is not below `inputs`.
    ShapeExpression(std::string text, int inputs);

    bool empty() const { return length_ == 0; }
    int length() const { return length_; }
    // One number for each item, in the order written. Fails on overflow and on division by zero.
    std::vector<int> evaluate(std::span<const Shape> inputs) const;

private:
    struct Token {
        enum Kind : char { integer, real, extent, function } kind;
        char axis;   // of an extent: w, h, d, c or n
        int number;  // the integer, the input, or the function's place in its table
        float value;
    };

    static Token parse(std::string_view word, int inputs);

    std::string text_;
    std::vector<Token> tokens_;  // last first, so that a stack evaluates them
    int length_ = 0;
};

}  // namespace dunnock
