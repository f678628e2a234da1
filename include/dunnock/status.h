#pragma once

#include <string>
#include <utility>

#include "dunnock/export.h"

// Xlib defines this name as int.
#pragma push_macro("Status")
#undef Status

namespace dunnock {

// The result of a call. It converts to ncnn's int (0 is success) and says why the call failed.
class Status {
public:
    // After either of a GPU's two failures, the Net can still run on the CPU.
    enum Code : int { ok = 0, failed = -1, out_of_memory = -100, out_of_device_memory = -101, device_lost = -102 };

    Status() = default;
    Status(int code, std::string message) : code_(code), message_(std::move(message)) {}

    operator int() const { return code_; }
    const std::string& message() const { return message_; }

private:
    int code_ = ok;
    std::string message_;
};

enum class LogLevel { warning, error };
using LogHandler = void (*)(LogLevel level, const char* message);

// Errors and warnings go to stderr until a handler is set; null restores that. Any thread may call the handler.
DUNNOCK_API void set_log_handler(LogHandler handler);

}  // namespace dunnock

#pragma pop_macro("Status")
