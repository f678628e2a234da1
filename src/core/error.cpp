#include "core/error.h"

#include <atomic>
#include <cstdio>
#include <locale>
#include <new>
#include <sstream>

#include "android/process.h"

namespace dunnock {
namespace {

std::atomic<LogHandler> log_handler{nullptr};

Error current_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return Error("out of memory", Status::out_of_memory);
    } catch (const std::exception& error) {
        return Error(error.what());
    } catch (...) {
        return Error("an unknown exception was thrown");
    }
}

}  // namespace

std::string to_text(std::string_view text) { return std::string(text); }

std::string to_text(long long number) { return std::to_string(number); }

std::string to_text(double number) {
    std::ostringstream text;
    text.imbue(std::locale::classic());
    text << number;
    return text.str();
}

std::string substitute(std::string_view pattern, std::initializer_list<std::string> values) {
    std::string text;
    for (const std::string& value : values) {
        const std::size_t slot = pattern.find("{}");
        if (slot == std::string_view::npos) break;
        text.append(pattern.substr(0, slot)).append(value);
        pattern.remove_prefix(slot + 2);
    }
    return text.append(pattern);
}

void set_log_handler(LogHandler handler) { log_handler = handler; }

void log(LogLevel level, const std::string& message) {
    if (const LogHandler handler = log_handler) {
        handler(level, message.c_str());
    } else {
#ifdef __ANDROID__
        android::write_to_logcat(level, message.c_str());
#endif
        std::fprintf(stderr, "dunnock: %s: %s\n", level == LogLevel::error ? "error" : "warning", message.c_str());
    }
}

void rethrow_with(const std::string& context) {
    const Error error = current_error();
    throw Error(context + ": " + error.what(), error.code());
}

Status current_failure() noexcept {
    try {
        const Error error = current_error();
        log(LogLevel::error, error.what());
        return {error.code(), error.what()};
    } catch (...) {
        return {Status::out_of_memory, "out of memory"};  // short enough to need no allocation
    }
}

}  // namespace dunnock
