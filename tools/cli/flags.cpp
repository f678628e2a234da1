#include "cli/flags.h"

#include <fmt/core.h>

#include "core/shape.h"
#include "engine_flags.h"
#include "model/spelling.h"

namespace dunnock::tools {
namespace {

std::vector<std::string> split_at(const std::string& text, const std::string& separators) {
    std::vector<std::string> items(1);
    for (const char letter : text) {
        if (separators.find(letter) != std::string::npos) {
            items.emplace_back();
        } else if (std::string_view(" []()").find(letter) == std::string_view::npos) {
            items.back() += letter;
        }
    }
    return items;
}

// Numbers, or fractions such as 1/255.
void add_channel_flag(CLI::App& command, const char* flag, std::vector<float>& values, const char* help) {
    const auto parse = [flag, &values](const std::string& text) {
        for (const std::string& item : split_at(text, ",")) {
            const std::vector<std::string> parts = split_at(item, "/");
            const auto value = static_cast<float>(parse_real(parts[0]).value_or(NAN) /
                                                  (parts.size() == 1 ? 1 : parse_real(parts[1]).value_or(NAN)));
            if (parts.size() > 2 || !std::isfinite(value)) {
                throw CLI::ValidationError(flag, "expected numbers such as 0.5,0.4,0.3 or 1/255, not " + quote(text));
            }
            values.push_back(value);
        }
    };
    command.add_option_function<std::string>(flag, parse, help)->type_name("A[,B,C]")->group("Images");
}

}  // namespace

void add_model_flags(CLI::App& command, ModelPaths& paths) {
    const auto choose = [&paths](const std::string& path) {
        const ModelPaths found = find_model(path);
        paths.param = found.param;
        if (paths.bin.empty()) paths.bin = found.bin;
    };
    command.add_option_function<std::string>("MODEL", choose, "The .param")->required()->type_name("FILE");
    command.add_option("--bin", paths.bin, "The weights (default: the .bin beside the .param)")->type_name("FILE");
}

void add_preprocess_flags(CLI::App& command, Preprocess& preprocess) {
    add_channel_flag(command, "--mean", preprocess.mean, "Subtracted from pixels of 0 to 255 (default: 0)");
    add_channel_flag(command, "--norm", preprocess.norm, "Then multiplied, such as 1/255 (default: 1)");
    const auto resize = [&preprocess](const std::string& text) {
        const std::vector<std::string> sides = split_at(text, "xX,");
        preprocess.w = parse_int(sides.front()).value_or(0);
        preprocess.h = parse_int(sides.back()).value_or(0);
        if (sides.size() > 2 || preprocess.w < 1 || preprocess.h < 1) {
            throw CLI::ValidationError("--size", "expected a size such as 224 or 640x480, not " + quote(text));
        }
    };
    command.add_option_function<std::string>("--size", resize, "Stretch to this width and height")
        ->type_name("W[xH]")
        ->group("Images");
    const auto reorder = [&preprocess](const std::string& name) {
        static const std::map<std::string, int> formats{{"rgb", Mat::PIXEL_RGB},
                                                        {"bgr", Mat::PIXEL_BGR},
                                                        {"gray", Mat::PIXEL_GRAY},
                                                        {"rgba", Mat::PIXEL_RGBA},
                                                        {"bgra", Mat::PIXEL_BGRA}};
        preprocess.pixel = formats.at(name);
    };
    command
        .add_option_function<std::string>("--pixel", reorder, "The model's channels (default: rgb, or its own count)")
        ->transform(CLI::IsMember({"rgb", "bgr", "gray", "rgba", "bgra"}, CLI::ignore_case))
        ->group("Images");
}

CLI::Option* add_input_flags(CLI::App& command, InputRequest& request) {
    add_preprocess_flags(command, request.preprocess);
    return command.add_option("INPUT", request.files, "A PNG, JPEG or .npy for each input, in order or as NAME=FILE")
        ->type_name("FILE");
}

CLI::Option* add_shape_flag(CLI::App& command, InputRequest& request) {
    const auto parse = [&request](const CLI::results_t& texts) {
        for (const std::string& text : texts) {
            for (const std::string& group : split_at(CLI::detail::find_and_replace(text, "],", ";"), ";")) {
                std::vector<int>& extents = request.shapes.emplace_back();
                for (const std::string& item : split_at(group, ",x")) extents.push_back(parse_int(item).value_or(0));
                if (std::ranges::min(extents) > 0) continue;
                throw CLI::ValidationError("--shape", "expected extents such as 3,224,224, not " + quote(text));
            }
        }
        return true;
    };
    return command.add_option("--shape", parse, "Once for each input, outermost first as in NumPy, such as 3,224,224")
        ->type_name("SHAPE")
        ->take_all();
}

void add_threads_flag(CLI::App& command, Option& option) { bench::add_threads_flag(command, option); }

void add_engine_flags(CLI::App& command, Option& option) { bench::add_engine_flags(command, option); }

void add_json_flag(CLI::App& command, bool& json) { command.add_flag("--json", json, "Report as JSON"); }

Json shape_json(const Mat& mat) {
    if (mat.dims == 0) return nullptr;
    const Shape shape = Shape::of(mat);
    Json extents = mat.n > 1 ? Json::array({mat.n}) : Json::array();
    for (const int extent : shape) extents.push_back(extent);
    return extents;
}

std::string json_text(const Json& json) {
    // Names in a .param may hold any bytes.
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

void print_json(const Json& json) { fmt::print("{}", json_text(json)); }

}  // namespace dunnock::tools
