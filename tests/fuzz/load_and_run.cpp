// An input is a model in a short form that is always wired correctly, with a layer on each line:
//
//   type sources outputs parameters...
//
// Each digit of `sources` counts back from the newest blob. An Input's parameters are its extents (id 0, outermost
// first; none leaves it unfed), its DataType (id 1) and its batch (id 2).
#include <array>
#include <iterator>
#include <random>
#include <sstream>

#include "core/shape.h"
#include "fuzz.h"
#include "layer/registry.h"
#include "model/graph_file.h"
#include "model/spelling.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace dunnock::fuzz {
namespace {

using Line = std::vector<std::string>;
constexpr std::size_t first_parameter = 3;

std::vector<Line> split(std::string_view input) {
    std::vector<Line> lines;
    std::istringstream text{std::string(input)};
    for (std::string row; std::getline(text, row) && lines.size() < 12;) {
        std::istringstream words(row);
        Line line(std::istream_iterator<std::string>(words), {});
        if (line.size() >= first_parameter) lines.push_back(std::move(line));
    }
    return lines;
}

std::string join(const Line& line, std::size_t first) {
    std::string text;
    for (std::size_t i = first; i < line.size(); ++i) text += line[i] + (i + 1 < line.size() ? " " : "");
    return text + "\n";
}

std::string graph_of(const std::vector<Line>& lines) {
    std::string text = format("{}\n{} 0\n", graph_magic, lines.size());
    int blobs = 0;
    for (const Line& line : lines) {
        const int outputs = (line[2][0] & 0xF) % 5;
        const std::string sources = blobs == 0 || line[1] == "-" ? "" : line[1].substr(0, 8);
        text += format("{} layer {} {} ", line[0], sources.size(), outputs);
        for (const char back : sources) text += format("b{} ", blobs - 1 - (back & 0xF) % blobs);
        for (int i = 0; i < outputs; ++i) text += format("b{} ", blobs++);
        text += join(line, first_parameter);
    }
    return text;
}

Mat input_of(const ParamDict& params, unsigned seed) {
    const std::vector<int> extents = params.ints(0);
    Shape shape = Shape(extents).as(static_cast<DataType>(std::clamp(params.get(1, 0), 0, 4)));
    shape.batch = std::clamp(params.get(2, 1), 1, 3);
    require(shape.count() <= 4096, "too large");
    Mat input = allocate(shape);
    fill_plausibly(input, seed);
    return input;
}

// Edits whole tokens, so that most of its results get past the parser.
class Mutator {
public:
    explicit Mutator(unsigned seed) : random_(seed) {}

    void mutate(std::vector<Line>& lines) {
        if (lines.empty()) lines.push_back({"Input", "-", "1", "0=3,5,4"});
        Line& line = lines[below(lines.size())];
        switch (below(12)) {
            case 0: line[0] = any_type(); break;
            case 1: line[1] = sources(); break;
            case 2: line[2] = to_text(1 + below(3)); break;
            case 3: lines.push_back({any_type(), sources(), "1", parameter()}); break;
            case 4: lines.insert(lines.begin() + below(lines.size()), {"Input", "-", "1", "0=" + list(true)}); break;
            case 5: lines.erase(lines.begin() + below(lines.size())); break;
            case 6: return scale_together(lines);
            case 7:
            case 8: line.push_back(parameter()); break;
            default: change_number(line, [&](const std::string& /*old*/) { return number(); });
        }
    }

    std::size_t below(std::size_t bound) { return random_() % bound; }

private:
    std::string any_type() {
        const auto& types = Registry::builtin().types();
        return std::next(types.begin(), static_cast<std::ptrdiff_t>(below(types.size())))->first;
    }

    std::string sources() {
        std::string digits = to_text(below(2) * below(4));
        while (below(3) == 0) digits += to_text(below(4));
        return digits;
    }

    std::string number() {
        constexpr std::array odd{"-1",    "-2",  "-233", "-234", "233",     "16",         "17",
                                 "64",    "101", "400",  "611",  "0.5",     "-0.5",       "1e30",
                                 "1e-30", "inf", "-inf", "nan",  "1048576", "2147483647", "-2147483648"};
        return below(4) == 0 ? odd[below(odd.size())] : to_text(below(1 + below(12)));
    }

    std::string list(bool extents) {
        std::string text;
        for (std::size_t left = 1 + below(4); left > 0; --left)
            text += (extents ? to_text(1 + below(9)) : number()) + ",";
        return text;
    }

    std::string parameter() {
        return format("{}={}", below(below(2) == 0 ? 6 : 30), below(4) == 0 ? list(false) : number());
    }

    template <typename Change>
    void change_number(Line& line, Change change) {
        if (line.size() == first_parameter) return line.push_back(parameter());
        std::string& token = line[first_parameter + below(line.size() - first_parameter)];
        std::size_t start = token.find_last_of("=,", below(token.size()));
        start = (start == std::string::npos ? token.find('=') : start) + 1;
        const std::size_t length = token.substr(start, token.find(',', start) - start).size();
        token.replace(start, length, change(token.substr(start, length)));
    }

    // A count of weights must stay the product of some sizes.
    void scale_together(std::vector<Line>& lines) {
        const auto factor = static_cast<std::int64_t>(2 + below(4));
        const std::size_t at = below(lines.size());
        for (const std::size_t index : {at, below(2) == 0 ? at : below(lines.size())}) {
            change_number(lines[index],
                          [&](const std::string& old) { return to_text(parse_int(old).value_or(1) * factor); });
        }
    }

    std::minstd_rand random_;
};

}  // namespace

void try_input(std::string_view input) {
    const std::string text = graph_of(split(input));
    Net net;
    if (net.load_param_mem(text.data(), text.size()) != 0) return;
    std::vector<Mat> inputs;
    try {
        for (const LayerLine& line : read_text_graph(text, "").layers) {
            if (line.type == "Input")
                inputs.resize(inputs.size() + line.outputs.size(), input_of(line.params, inputs.size() + 1));
        }
    } catch (const Error&) {
        return;
    }
    if (inputs.size() == net.input_indexes().size()) load_weights_and_run(net, inputs, input.size());
}

}  // namespace dunnock::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
    using namespace dunnock::fuzz;
    Mutator mutator(seed);
    if (mutator.below(10) == 0) return LLVMFuzzerMutate(data, size, max_size);
    std::vector<Line> lines = split({reinterpret_cast<const char*>(data), size});
    do {
        mutator.mutate(lines);
    } while (mutator.below(3) == 0);
    std::string text;
    for (const Line& line : lines) text += join(line, 0);
    return text.copy(reinterpret_cast<char*>(data), max_size);
}

// One model's layers after another's.
extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* first, std::size_t first_size,
                                                 const std::uint8_t* second, std::size_t second_size, std::uint8_t* out,
                                                 std::size_t max_size, unsigned /*seed*/) {
    using namespace dunnock::fuzz;
    std::string text(first, first + first_size);
    for (const Line& line : split({reinterpret_cast<const char*>(second), second_size})) {
        if (line[0] != "Input") text += join(line, 0);
    }
    return text.copy(reinterpret_cast<char*>(out), max_size);
}
