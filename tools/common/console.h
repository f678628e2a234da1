#pragma once

#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/error.h"

// A subcommand fails by throwing, as `require` and `fail` do. Reports go to stdout, and all else to stderr.
namespace dunnock::tools {

enum ExitStatus { exit_success = 0, exit_failure = 1, exit_usage = 2, exit_differs = 3 };

// A mistake in the arguments that the parser cannot see.
struct UsageError : std::runtime_error {
    using runtime_error::runtime_error;
};

// Thrown to end with this status and no message.
struct Exit {
    ExitStatus status;
};

void warn(std::string_view message);
void print_error(std::string_view message);

// A bar on stderr, if that is a terminal and the work has lasted long enough to need one. It is wiped at the end.
// Use it from one thread at a time.
class Progress {
public:
    Progress(std::string title, std::int64_t total);
    ~Progress();
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;

    void advance(std::int64_t count = 1);

private:
    using Clock = std::chrono::steady_clock;

    std::string title_;
    std::int64_t total_, done_ = 0;
    Clock::time_point start_ = Clock::now(), next_draw_ = Clock::time_point::max();
};

}  // namespace dunnock::tools
