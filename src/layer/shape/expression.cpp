#include "layer/shape/expression.h"

#include <bit>
#include <cmath>

#include "graph/elementwise.h"
#include "model/spelling.h"

namespace dunnock {
namespace {

using graph::Op;

// An int32 or a float32, both of which a double holds exactly.
struct Number {
    double value;
    bool whole;

    static Number of_int(double value) {
        require(value >= INT32_MIN && value <= INT32_MAX, "{} does not fit a 32-bit integer", value);
        return {value, true};
    }
    float real() const { return static_cast<float>(value); }
    int bits() const { return whole ? static_cast<int>(value) : std::bit_cast<int>(real()); }
};

using Int = std::int64_t;

Int shift_count(Int count) {
    require(count >= 0 && count < 32, "a shift by {} is not from 0 to 31", count);
    return count;
}

Int quotient(Int a, Int b) {
    require(b != 0, "{} is divided by zero", a);
    return a / b;
}

enum class Rule {
    real,       // `op`, giving a float
    closed,     // `on_ints` when every operand is an int, and otherwise as above
    rounding,   // `op`, giving an int
    half_away,  // round
    bits,       // `on_ints`, with a float operand taken as its bits
    remainder,  // has the sign of the divisor
};

struct Operation {
    std::string_view name;
    int arity;
    Op op;
    Rule rule = Rule::real;
    Int (*on_ints)(Int, Int) = nullptr;

    Number apply(const Number& a, const Number& b) const {
        if (rule == Rule::bits || (rule == Rule::closed && a.whole && b.whole)) {
            return Number::of_int(static_cast<double>(on_ints(a.bits(), b.bits())));
        }
        const float result = graph::evaluate(op, a.real(), b.real());
        switch (rule) {
            case Rule::rounding: return a.whole ? a : Number::of_int(result);
            case Rule::half_away: return Number::of_int(std::round(a.value));
            case Rule::remainder: return {result != 0 && a.value * b.value < 0 ? result + b.real() : result, false};
            default: return {result, false};
        }
    }
};

// A function of one operand sees 1 as its second.
// clang-format off
constexpr Operation operations[] = {
    {"+",      2, Op::add,       Rule::closed, [](Int a, Int b) { return a + b; }},
    {"-",      2, Op::sub,       Rule::closed, [](Int a, Int b) { return a - b; }},
    {"*",      2, Op::mul,       Rule::closed, [](Int a, Int b) { return a * b; }},
    {"//",     2, Op::floor_div, Rule::closed, quotient},
    {"max",    2, Op::max,       Rule::closed, [](Int a, Int b) { return std::max(a, b); }},
    {"min",    2, Op::min,       Rule::closed, [](Int a, Int b) { return std::min(a, b); }},
    {"abs",    1, Op::abs,       Rule::closed, [](Int a, Int) { return std::abs(a); }},
    {"neg",    1, Op::neg,       Rule::closed, [](Int a, Int) { return -a; }},
    {"sign",   1, Op::sign,      Rule::closed, [](Int a, Int) { return std::clamp<Int>(a, -1, 1); }},
    {"square", 1, Op::square,    Rule::closed, [](Int a, Int) { return a * a; }},
    {"and",    2, {},            Rule::bits,   [](Int a, Int b) { return a & b; }},
    {"or",     2, {},            Rule::bits,   [](Int a, Int b) { return a | b; }},
    {"xor",    2, {},            Rule::bits,   [](Int a, Int b) { return a ^ b; }},
    {"lshift", 2, {},            Rule::bits,   [](Int a, Int b) { return a << shift_count(b); }},
    {"rshift", 2, {},            Rule::bits,   [](Int a, Int b) { return a >> shift_count(b); }},
    {"trunc", 1, Op::trunc, Rule::rounding}, {"ceil", 1, Op::ceil, Rule::rounding},
    {"floor", 1, Op::floor, Rule::rounding}, {"round", 1, Op::round, Rule::half_away},
    {"remainder", 2, Op::fmod, Rule::remainder},
    {"/", 2, Op::div}, {"pow", 2, Op::pow}, {"atan2", 2, Op::atan2}, {"fmod", 2, Op::fmod},
    {"logaddexp", 2, Op::logaddexp}, {"reciprocal", 1, Op::rdiv}, {"sqrt", 1, Op::sqrt}, {"rsqrt", 1, Op::rsqrt},
    {"exp", 1, Op::exp}, {"log", 1, Op::log}, {"log10", 1, Op::log10}, {"erf", 1, Op::erf},
    {"sin", 1, Op::sin}, {"cos", 1, Op::cos}, {"tan", 1, Op::tan},
    {"asin", 1, Op::asin}, {"acos", 1, Op::acos}, {"atan", 1, Op::atan},
    {"sinh", 1, Op::sinh}, {"cosh", 1, Op::cosh}, {"tanh", 1, Op::tanh},
    {"asinh", 1, Op::asinh}, {"acosh", 1, Op::acosh}, {"atanh", 1, Op::atanh},
};
// clang-format on

constexpr std::string_view axis_names = "whdcn";

int extent_of(const Shape& shape, char axis) {
    return std::array{shape.w(), shape.h(), shape.d(), shape.c(), shape.batch}[axis_names.find(axis)];
}

}  // namespace

ShapeExpression::Token ShapeExpression::parse(std::string_view word, int inputs) {
    if (word.size() == 2 && word[0] >= '0' && word[0] <= '9' && axis_names.find(word[1]) != std::string_view::npos) {
        require(word[0] - '0' < inputs, "{} refers to input {}, but the layer has {}", word, word[0] - '0', inputs);
        return {Token::extent, word[1], word[0] - '0', 0};
    }
    for (int i = 0; i < std::ssize(operations); ++i) {
        if (operations[i].name == word) return {Token::function, 0, i, 0};
    }
    const std::optional<double> value = parse_real(word);
    if (!value) fail("{} is not a number, an extent such as 0w, or an operator", quote(word));
    const std::optional<int> whole = parse_int(word.substr(0, word.find_first_of(".eE")));
    if (whole && *whole == *value) return {Token::integer, 0, *whole, 0};
    return {Token::real, 0, 0, static_cast<float>(*value)};
}

ShapeExpression::ShapeExpression(std::string text, int inputs) : text_(std::move(text)) {
    constexpr std::string_view separators = "(), ";
    try {
        for (std::string_view rest = text_; !rest.empty();) {
            const std::size_t start = rest.find_last_of(separators) + 1;
            const std::string_view word = rest.substr(start);
            rest = rest.substr(0, start == 0 ? 0 : start - 1);
            if (word.empty()) continue;
            const Token& token = tokens_.emplace_back(parse(word, inputs));
            const int arity = token.kind == Token::function ? operations[token.number].arity : 0;
            require(length_ >= arity, "{} needs {} operands, but has {}", word, arity, length_);
            length_ += 1 - arity;
        }
    } catch (...) {
        rethrow_with(format("in the expression {}", quote(text_)));
    }
}

std::vector<int> ShapeExpression::evaluate(std::span<const Shape> inputs) const {
    std::vector<Number> stack;
    const auto pop = [&] {
        const Number top = stack.back();
        stack.pop_back();
        return top;
    };
    try {
        for (const Token& token : tokens_) {
            if (token.kind == Token::function) {
                const Operation& operation = operations[token.number];
                const Number a = pop(), b = operation.arity == 2 ? pop() : Number{1, true};
                stack.push_back(operation.apply(a, b));
            } else if (token.kind == Token::real) {
                stack.push_back({token.value, false});
            } else {
                const bool literal = token.kind == Token::integer;
                stack.push_back(Number::of_int(literal ? token.number : extent_of(inputs[token.number], token.axis)));
            }
        }
        std::vector<int> items(stack.size());
        for (int& item : items) item = Number::of_int(std::trunc(pop().value)).bits();
        return items;
    } catch (...) {
        rethrow_with(format("in the expression {}", quote(text_)));
    }
}

}  // namespace dunnock
