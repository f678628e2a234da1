#include "c_api/boundary.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace dunnock::c_api {
namespace {

static_assert(int{DUNNOCK_FAILED} == Status::failed && int{DUNNOCK_OUT_OF_MEMORY} == Status::out_of_memory &&
              int{DUNNOCK_OUT_OF_DEVICE_MEMORY} == Status::out_of_device_memory &&
              int{DUNNOCK_DEVICE_LOST} == Status::device_lost);

// Of a fixed size, so that it can say that memory has run out.
thread_local std::array<char, 2048> last_error;

struct LogTarget {
    dunnock_log_handler handler = nullptr;
    void* userdata = nullptr;
};
std::mutex log_mutex;
LogTarget log_target;

// The handler runs unlocked, since it may call the API or wait for an interpreter's lock.
void pass_log_on(LogLevel level, const char* message) {
    std::unique_lock lock(log_mutex);
    const LogTarget target = log_target;
    lock.unlock();
    if (target.handler == nullptr) return;
    target.handler(level == LogLevel::error ? DUNNOCK_LOG_ERROR : DUNNOCK_LOG_WARNING, message, target.userdata);
}

}  // namespace

dunnock_status report(const Status& status) noexcept {
    if (status == Status::ok) return DUNNOCK_OK;
    const std::string& message = status.message();
    std::size_t length = std::min(message.size(), last_error.size() - 1);
    while (length > 0 && (message[length] & 0xc0) == 0x80) --length;  // inside a UTF-8 character
    last_error[message.copy(last_error.data(), length)] = '\0';
    return status;
}

void refuse_null(const char* what) { fail("{} is null", what); }

}  // namespace dunnock::c_api

const char* dunnock_last_error(void) { return dunnock::c_api::last_error.data(); }

void dunnock_set_log_handler(dunnock_log_handler handler, void* userdata) {
    using namespace dunnock::c_api;
    const std::lock_guard lock(log_mutex);
    log_target = {handler, userdata};
    dunnock::set_log_handler(handler != nullptr ? pass_log_on : nullptr);
}
