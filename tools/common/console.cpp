#include "common/console.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

namespace dunnock::tools {
namespace {

using namespace std::chrono_literals;

std::size_t bar_columns = 0;  // that are on the screen

void wipe_bar() {
    if (bar_columns > 0) std::fprintf(stderr, "\r%*s\r", static_cast<int>(std::exchange(bar_columns, 0)), "");
}

}  // namespace

void warn(std::string_view message) { print_error(fmt::format("warning: {}", message)); }

void print_error(std::string_view message) {
    wipe_bar();
    std::fputs(fmt::format("dunnock: {}\n", message).c_str(), stderr);
}

Progress::Progress(std::string title, std::int64_t total) : title_(std::move(title)), total_(total) {
    if (isatty(2) != 0) next_draw_ = start_ + 300ms;
}

Progress::~Progress() { wipe_bar(); }

void Progress::advance(std::int64_t count) {
    done_ += count;
    const auto now = Clock::now();
    if (now < next_draw_ || done_ <= 0 || total_ <= 0) return;
    next_draw_ = now + 100ms;
    const double share = std::min(1.0, static_cast<double>(done_) / static_cast<double>(total_));
    const double seconds_left = std::chrono::duration<double>(now - start_).count() * (1 - share) / share;
    const std::string line =
        fmt::format("{} [{:<24}] {:3.0f}%  {:.0f} s left", title_,
                    std::string(static_cast<std::size_t>(24 * share), '#'), 100 * share, seconds_left);
    bar_columns = std::max(bar_columns, line.size());
    std::fprintf(stderr, "\r%-*s", static_cast<int>(bar_columns), line.c_str());
}

}  // namespace dunnock::tools
