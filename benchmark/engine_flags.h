#pragma once

#include <CLI/CLI.hpp>

#include "core/limits.h"
#include "dunnock/option.h"

// The flags that benchdunnock and the `dunnock` command share.
namespace dunnock::bench {

inline const std::vector<Backend> backends{Backend::automatic, Backend::reference, Backend::cpu, Backend::vulkan,
                                           Backend::cuda};
inline const std::vector<Precision> precisions{Precision::fp32, Precision::fp16, Precision::bf16};

template <typename Target, typename Enum>
CLI::Option* add_choice(CLI::App& app, const char* flag, Target& value, const std::vector<Enum>& choices,
                        const char* help) {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const Enum choice : choices) names.emplace_back(name_of(choice));
    const auto choose = [&value, choices](const std::string& name) {
        value = *std::find_if(choices.begin(), choices.end(), [&](Enum choice) { return name == name_of(choice); });
    };
    return app.add_option_function<std::string>(flag, choose, help)->check(CLI::IsMember(names));
}

inline void add_threads_flag(CLI::App& app, Option& option) {
    app.add_option("--threads", option.num_threads, "CPU threads")
        ->check(CLI::Range(1, limits::threads).description(""))
        ->capture_default_str();
}

inline void add_engine_flags(CLI::App& app, Option& option) {
    add_threads_flag(app, option);
    add_choice(app, "--backend", option.backend, backends, "What computes")->default_str(name_of(option.backend));
    add_choice(app, "--precision", option.precision, precisions, "The lowest that it may compute in")
        ->default_str(name_of(option.precision));
    app.add_option("--device", option.device_index, "Which GPU")->capture_default_str();
}

}  // namespace dunnock::bench
