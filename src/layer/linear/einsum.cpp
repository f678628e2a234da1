#include <string>

#include "layer/linear/linear.h"

namespace dunnock {
namespace {

// Every letter in order. The first is not the format's: it gives each term of a lowering an axis of one element, so
// that no value has rank 0.
constexpr std::string_view alphabet = "hijklmnopqrstuvwx";
constexpr char unit = alphabet[0];

bool has(std::string_view letters, char letter) { return letters.find(letter) != std::string_view::npos; }

// The letters of `from`, in order, that `among` has or lacks.
std::string select(std::string_view from, std::string_view among, bool present) {
    std::string letters;
    for (const char letter : from) {
        if (has(among, letter) == present) letters += letter;
    }
    return letters;
}

// A number for each letter.
class PerLetter {
public:
    explicit PerLetter(int value) { values_.fill(value); }
    int& operator[](char letter) { return values_[letter - unit]; }
    int operator[](char letter) const { return values_[letter - unit]; }

    Shape shape_of(std::string_view letters) const {
        Shape shape;
        for (const char letter : letters) shape = shape.appending((*this)[letter]);
        return shape;
    }
    std::int64_t product(std::string_view letters) const { return letters.empty() ? 1 : shape_of(letters).count(); }

private:
    std::array<int, alphabet.size()> values_{};
};

// A value with a different letter for each axis.
struct Term {
    Value value;
    std::string letters;

    // Takes the diagonal of repeated letters.
    static Term of(const Value& value, std::string_view letters, const PerLetter& sizes) {
        Term term{value.insert_axis(0), std::string(1, unit)};
        for (const char letter : letters) {
            const int axis = static_cast<int>(term.letters.size());
            if (has(term.letters, letter)) {
                term.value = term.value.diagonal(static_cast<int>(term.letters.find(letter)), axis, sizes[letter]);
            } else {
                term.value = term.value.slice(axis, 0, sizes[letter]);
                term.letters += letter;
            }
        }
        return term;
    }

    // The axes in this order, which has every letter of the term; others get one element.
    Value arranged(std::string_view order) const {
        const std::string all = letters + select(order, letters, false);
        Value widened = value;
        while (widened.rank() < std::ssize(all)) widened = widened.insert_axis(widened.rank());
        std::vector<int> axes;
        for (const char letter : order) axes.push_back(static_cast<int>(all.find(letter)));
        return widened.permute(axes);
    }

    // Sums over the letters that are not `needed`.
    Term summed(Builder& b, std::string_view needed, const PerLetter& sizes) const {
        graph::AxisSet axes = 0;
        for (const char letter : select(letters, needed, false)) axes |= 1U << letters.find(letter);
        if (axes == 0) return *this;
        const std::string kept = select(letters, needed, true);
        return {b.reshape(b.reduce(value, graph::ReduceKind::sum, axes), sizes.shape_of(kept)), kept};
    }
};

// The product of two terms, summed over the letters that are not `needed`.
Term contract(Builder& b, const Term& first, const Term& second, const std::string& needed, const PerLetter& sizes) {
    const Term left = first.summed(b, needed + second.letters, sizes);
    const Term right = second.summed(b, needed + left.letters, sizes);
    const std::string shared = select(left.letters, right.letters, true);
    const std::string stack = select(shared, needed, true), inner = select(shared, needed, false);
    const std::string rows = select(left.letters, shared, false), columns = select(right.letters, shared, false);
    const std::string letters = stack + rows + columns;
    if (inner.empty()) return {b.mul(left.arranged(letters), right.arranged(letters)), letters};

    const auto matrices = [&](const Term& term, const std::string& down, const std::string& across) {
        return b.reshape(term.arranged(stack + down + across),
                         {sizes.product(stack), sizes.product(down), sizes.product(across)});
    };
    const Value a = matrices(left, rows, inner);
    return {b.reshape(b.matmul(a, matrices(right, inner, columns)), sizes.shape_of(letters)), letters};
}

// A sum of products in Einstein's notation. The output's letters are always the first of i, j, k, l.
class Einsum final : public Operator {
    void load_param(const ParamDict& params) override {
        std::string equation;
        for (const int code : params.ints(0)) equation += code > ' ' && code <= '~' ? static_cast<char>(code) : '?';
        const auto check = [&, written = equation](bool condition, const char* rule) {
            require(condition, "the equation '{}' (id 0, an array of ASCII codes) must {}", written, rule);
        };
        if (equation == "ii") equation = "jj->i";
        const std::size_t arrow = equation.find("->");
        check(arrow != std::string::npos, "be 'ii' or contain '->'");
        const std::string result = equation.substr(arrow + 2);
        check(!result.empty() && result.size() <= 4 && select(result, "ijkl", false).empty(),
              "end with 1 to 4 of the letters i to l");
        output_ = alphabet.substr(1, result.size());
        for (std::size_t start = 0; start <= arrow; start += terms_.back().size() + 1) {
            terms_.push_back(equation.substr(start, std::min(equation.find(',', start), arrow) - start));
            check(!terms_.back().empty() && terms_.back().size() <= 4 &&
                      select(terms_.back(), alphabet.substr(1), false).empty(),
                  "give each input 1 to 4 of the letters i to x");
        }
        summed_ = select(alphabet.substr(1 + output_.size()), equation.substr(0, arrow), true);
        check(terms_.size() <= 2 || output_.size() + summed_.size() < Shape::max_rank,
              "have at most 6 letters, since it has more than two inputs");
    }

    Arity arity() const override { return {static_cast<int>(terms_.size()), static_cast<int>(terms_.size()), 1, 1}; }

    // A letter's size is that of its last occurrence.
    template <typename ShapeOf>
    PerLetter sizes_of(ShapeOf shape_of) const {
        PerLetter sizes(1);
        for (std::size_t t = 0; t < terms_.size(); ++t) {
            const Shape shape = shape_of(t);
            require(shape.rank() == std::ssize(terms_[t]), "input {} is {}, but its term '{}' has {} letters", t, shape,
                    terms_[t], terms_[t].size());
            for (int axis = 0; const char letter : terms_[t]) sizes[letter] = shape[axis++];
        }
        return sizes;
    }

    void infer(std::span<const Shape> in, std::span<Shape> out) const override {
        const PerLetter sizes = sizes_of([&](std::size_t t) { return in[t]; });
        for (std::size_t t = 0; t < terms_.size(); ++t) {
            for (int axis = 0; const char& letter : terms_[t]) {
                require(in[t][axis] >= sizes[letter], "letter {} is {} long in input {}, {}, but {} long after that",
                        std::string_view(&letter, 1), in[t][axis], t, in[t], sizes[letter]);
                ++axis;
            }
        }
        // The work of many small inputs grows as the product of their sizes.
        if (terms_.size() > 2) sizes.product(output_ + summed_);
        out[0] = sizes.shape_of(output_);
    }

    // Steps to the next combination of the letters; false after the last.
    static bool advance(PerLetter& index, std::string_view letters, const PerLetter& sizes) {
        for (auto letter = letters.rbegin(); letter != letters.rend(); ++letter) {
            if (++index[*letter] < sizes[*letter]) return true;
            index[*letter] = 0;
        }
        return false;
    }

    void forward(std::span<const Mat> in, std::span<Mat> out, const Option& opt) const override {
        std::vector<Shape> shapes(in.size());
        std::transform(in.begin(), in.end(), shapes.begin(), Shape::of);
        const PerLetter sizes = sizes_of([&](std::size_t t) { return shapes[t]; });
        const auto count = static_cast<int>(out[0].total());
#pragma omp parallel for num_threads(opt.num_threads)
        for (int element = 0; element < count; ++element) {
            PerLetter index(0);
            for (int rest = element, axis = static_cast<int>(output_.size()) - 1; axis >= 0; --axis) {
                index[output_[axis]] = rest % sizes[output_[axis]];
                rest /= sizes[output_[axis]];
            }
            double sum = 0;
            do {
                double product = 1;
                for (std::size_t t = 0; t < terms_.size(); ++t) {
                    std::int64_t at = 0;
                    for (const int* extent = shapes[t].begin(); const char letter : terms_[t]) {
                        at = at * *extent++ + index[letter];
                    }
                    product *= in[t][at];
                }
                sum += product;
            } while (advance(index, summed_, sizes));
            out[0][element] = static_cast<float>(sum);
        }
    }

    void lower(Builder& b, std::span<const Value> in, std::span<const Shape> /*shapes*/,
               std::span<Value> out) const override {
        const PerLetter sizes = sizes_of([&](std::size_t t) { return in[t].shape(); });
        // The letters that are still of use after each term.
        std::vector<std::string> needed(terms_.size(), unit + output_);
        for (std::size_t t = terms_.size() - 1; t > 0; --t)
            needed[t - 1] = select(alphabet, needed[t] + terms_[t], true);
        Term result = Term::of(in[0], terms_[0], sizes);
        for (std::size_t t = 1; t < terms_.size(); ++t) {
            result = contract(b, result, Term::of(in[t], terms_[t], sizes), needed[t], sizes);
        }
        out[0] = result.summed(b, needed.back(), sizes).arranged(needed.back()).pick(0, 0);
    }

    std::vector<std::string> terms_;
    std::string output_, summed_;
};

}  // namespace

void add_einsum_layers(Registry& registry) { registry.add<Einsum>("Einsum"); }

}  // namespace dunnock
