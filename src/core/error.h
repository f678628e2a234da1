#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "dunnock/status.h"

// Inside the library a failure is an exception. `guarded` turns it into a Status at the public API.
namespace dunnock {

class Error : public std::runtime_error {
public:
    explicit Error(const std::string& message, int code = Status::failed) : runtime_error(message), code_(code) {}
    int code() const { return code_; }

private:
    int code_;
};

std::string to_text(std::string_view text);
std::string to_text(long long number);
std::string to_text(double number);
template <typename T>
requires std::is_arithmetic_v<T> std::string to_text(T number) {
    return to_text(static_cast<std::conditional_t<std::is_integral_v<T>, long long, double>>(number));
}

std::string substitute(std::string_view pattern, std::initializer_list<std::string> values);

// Replaces each {} with the next argument's `to_text`. It is an object, because a call to a function of this name would
// also find std::format through a std::string argument.
inline constexpr struct Formatter {
    template <typename... Args>
    std::string operator()(std::string_view pattern, const Args&... args) const {
        return substitute(pattern, {to_text(args)...});
    }
} format;

template <typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const char* pattern, const Args&... args) {
    throw Error(format(pattern, args...));
}

template <typename... Args>
void require(bool condition, const char* pattern, const Args&... args) {
    if (!condition) fail(pattern, args...);
}

void log(LogLevel level, const std::string& message);

// For use in a catch block: throws the current failure again with "context: " before its message.
[[noreturn]] void rethrow_with(const std::string& context);

// For use in a catch block: logs the current failure and returns it.
Status current_failure() noexcept;

template <typename Work>
Status guarded(Work&& work) noexcept {
    try {
        work();
        return {};
    } catch (...) {
        return current_failure();
    }
}

}  // namespace dunnock
