#include <algorithm>
#include <unordered_map>

#include "core/error.h"
#include "core/limits.h"
#include "model/graph_file.h"
#include "model/source.h"
#include "model/spelling.h"

namespace dunnock {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
bool is_line_end(char c) { return c == '\n' || c == '\r'; }

// The id or key of a token such as 4=1.
std::optional<int> key_of(std::string_view token) {
    const std::size_t equals = token.find('=');
    return equals == std::string_view::npos ? std::nullopt : parse_int(token.substr(0, equals));
}

class Cursor {
public:
    explicit Cursor(std::string_view text) : rest_(text) {}

    // The next run of bytes that are not space. Empty at the end, and at the end of the line if it may not leave it.
    std::string_view token(bool cross_lines = true) {
        for (; !rest_.empty() && is_space(rest_[0]); rest_.remove_prefix(1)) {
            if (is_line_end(rest_[0]) && !cross_lines) return {};
            if (is_line_end(rest_[0]) && !rest_.starts_with("\r\n")) ++line_;
        }
        return take(std::find_if(rest_.begin(), rest_.end(), is_space) - rest_.begin());
    }
    std::string_view peek(bool cross_lines = true) const { return Cursor(*this).token(cross_lines); }

    // The string that `start`, the end of the last token, opens with a quote. It may hold spaces.
    std::string_view quoted(std::string_view start) {
        rest_ = {start.data() + 1, start.size() - 1 + rest_.size()};
        const std::size_t end = rest_.find_first_of("\"\r\n");
        require(end != std::string_view::npos && rest_[end] == '"', "the string {} has no closing quote", quote(start));
        return take(end + 1).substr(0, end);
    }

    void finish_line() {
        take(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
        take(rest_.starts_with("\r\n") ? 2 : rest_.starts_with('\n') ? 1 : 0);
    }
    int line() const { return line_; }
    std::size_t left() const { return rest_.size(); }

private:
    std::string_view take(std::size_t count) {
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    std::string_view rest_;
    int line_ = 1;
};

class TextParser {
public:
    // The format lets a layer span lines or share one, but a mistake can only be pinned down by assuming it does not.
    TextParser(std::string_view text, bool free_form, bool keep_spellings)
        : cursor_(text), size_(text.size()), free_form_(free_form), keep_spellings_(keep_spellings) {}

    GraphFile parse(const std::string& source) {
        graph_.source = source;
        try {
            cursor_.token();
            graph_.counted_layers = count("the number of layers", 1, limits::layers, true);
            count("the number of blobs", 0, INT32_MAX, true);
            while (graph_.layers.size() < graph_.counted_layers) {
                require(!cursor_.peek().empty(),
                        "the header counts {} layers, but the file ends after {}: it is truncated, or layers were "
                        "removed and the count was not",
                        graph_.counted_layers, graph_.layers.size());
                layer();
            }
            graph_.counted_blobs = graph_.blobs.size();
            while (at_uncounted_layer()) layer();
        } catch (...) {
            rethrow_with(format("{}:{}", source, cursor_.line()));
        }
        cursor_.finish_line();
        graph_.bytes = size_ - cursor_.left();
        return std::move(graph_);
    }

private:
    int count(const char* what, int least, int most, bool cross_lines) {
        const std::string_view token = cursor_.token(cross_lines);
        const std::optional<int> value = parse_int(token);
        if (!value) fail("expected {}, but found {}", what, token.empty() ? "nothing" : quote(token));
        require(*value >= least && *value <= most, "{} is {}, but must be from {} to {}", what, *value, least, most);
        return *value;
    }

    // Other text after the last layer is ignored, as in ncnn.
    bool at_uncounted_layer() const {
        Cursor ahead = cursor_;
        return graph_.layers.size() < limits::layers && !ahead.token().empty() && !ahead.token(false).empty() &&
               parse_int(ahead.token(false)) && parse_int(ahead.token(false));
    }

    void layer() {
        LayerLine& layer = graph_.layers.emplace_back();
        layer.type = cursor_.token();
        layer.line = cursor_.line();
        layer.name = cursor_.token(free_form_);
        try {
            const int inputs = count("the number of inputs", 0, limits::blobs_per_layer, free_form_);
            const int outputs = count("the number of outputs", 0, limits::blobs_per_layer, free_form_);
            for (int i = 0; i < inputs + outputs; ++i) {
                const std::string_view name = cursor_.token(free_form_);
                require(!name.empty() && !key_of(name), "it counts {} inputs and {} outputs, but names {} blobs",
                        inputs, outputs, i);
                (i < inputs ? layer.inputs : layer.outputs).push_back(blob(name, i >= inputs));
            }
            while (key_of(cursor_.peek())) parameter(layer);
            const std::string_view stray = free_form_ ? std::string_view() : cursor_.peek(false);
            if (!stray.empty()) {
                fail("expected a parameter such as 0=1 after its {} blobs, but found {}", inputs + outputs,
                     quote(stray));
            }
        } catch (...) {
            rethrow_with(format("layer {} of type {}", quote(layer.name), quote(layer.type)));
        }
    }

    // An output is always a new blob, and an input is the first blob of its name.
    int blob(std::string_view name, bool is_output) {
        const auto fresh = static_cast<int>(graph_.blobs.size());
        const int first = first_blob_.try_emplace(name, fresh).first->second;
        if (!is_output && first != fresh) return first;
        graph_.blobs.emplace_back(name);
        return fresh;
    }

    void parameter(LayerLine& layer) {
        ParamDict& params = layer.params;
        const std::string_view token = cursor_.token();
        const int key = key_of(token).value_or(-1);
        const std::string_view value = token.substr(token.find('=') + 1);
        if (keep_spellings_) layer.spellings.push_back({key, std::string(value)});
        if (key <= array_key && key > array_key - ParamDict::max_ids) return counted(params, array_key - key, value);
        require(key >= 0 && key < ParamDict::max_ids,
                "{} is not a parameter id, which is from 0 to 31, or from -23300 to -23331 for an array", key);
        if (!value.starts_with('"')) return params.set_spelled(key, std::string(value));
        const std::string text(cursor_.quoted(value));
        params.set(key, text);
        if (keep_spellings_) layer.spellings.back().value = '"' + text + '"';
    }

    static void counted(ParamDict& params, int id, std::string_view value) {
        if (value.ends_with(',')) value.remove_suffix(1);
        const std::size_t comma = value.find(',');
        const auto items = std::count(value.begin(), value.end(), ',');
        if (parse_int(value.substr(0, comma)) != items) {
            fail("array {} starts with its count, {}, but has {} items after it", id, quote(value.substr(0, comma)),
                 items);
        }
        if (items == 0) return params.set_words(id, {});
        params.set_spelled(id, std::string(value.substr(comma + 1)));
    }

    Cursor cursor_;
    std::size_t size_;
    bool free_form_, keep_spellings_;
    GraphFile graph_;
    std::unordered_map<std::string_view, int> first_blob_;
};

void check_magic(std::string_view text, const std::string& source) {
    const std::string_view first = Cursor(text.substr(0, text.find('\0'))).token();
    if (parse_int(first) == graph_magic) return;
    require(!text.empty(), "{}: expected a text graph, but it is empty", source);
    const char* known = recognise(text.substr(std::min(text.find_first_not_of("\r\n "), text.size())));
    if (known != nullptr && !text.starts_with("7767517"))
        fail("{}: expected a text graph, but this is {}", source, known);
    const std::string_view head = text.substr(0, 64);
    require(std::none_of(head.begin(), head.end(), [](char c) { return (c & 0xE0) == 0 && !is_space(c); }),
            "{}: expected a text graph, but this is binary data; weights (.bin) go to load_model, and other formats "
            "must be converted with pnnx",
            source);
    fail("{}: a text graph starts with {}, but this starts with {}", source, graph_magic, quote(first));
}

}  // namespace

GraphFile read_text_graph(std::string_view text, const std::string& source, bool keep_spellings) {
    require(text.size() <= limits::graph_bytes, "{}: a graph file is limited to {} bytes", source, limits::graph_bytes);
    const std::size_t mark = text.starts_with("\xEF\xBB\xBF") ? 3 : 0;
    text.remove_prefix(mark);
    check_magic(text, source);
    text = text.substr(0, text.find('\0'));

    GraphFile graph;
    try {
        graph = TextParser(text, false, keep_spellings).parse(source);
    } catch (const Error& by_lines) {
        try {
            graph = TextParser(text, true, keep_spellings).parse(source);
        } catch (const Error&) {
            throw by_lines;
        }
        // Free form takes any stray word for the start of a layer, or for text after the last one.
        if (graph.bytes < text.find_last_not_of(" \t\r\n") + 1) throw;
    }
    graph.bytes += mark;
    return graph;
}

}  // namespace dunnock
