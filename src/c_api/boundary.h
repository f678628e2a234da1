#pragma once

#include <type_traits>

#include "core/error.h"
#include "dunnock/c_api.h"
#include "dunnock/mat.h"

struct dunnock_mat {
    dunnock::Mat value;
};

// What every function of the C API does on the way in and out.
namespace dunnock::c_api {

// Keeps a failure's message for dunnock_last_error.
dunnock_status report(const Status& status) noexcept;

// `work` throws, or returns nothing or a Status that has been logged.
template <typename Work>
dunnock_status call(Work work) noexcept {
    try {
        if constexpr (std::is_void_v<decltype(work())>) {
            work();
            return DUNNOCK_OK;
        } else {
            return report(work());
        }
    } catch (...) {
        return report(current_failure());
    }
}

[[noreturn]] void refuse_null(const char* what);

template <typename T>
T& given(T* pointer, const char* what) {
    if (pointer == nullptr) refuse_null(what);
    return *pointer;
}

// `make` gives a new handle. After a failure it is null, so that the caller may destroy it anyway.
template <typename Handle, typename Make>
dunnock_status create_handle(Handle** handle, Make make) noexcept {
    return call([&] {
        given(handle, "the place for the handle") = nullptr;
        *handle = make();
    });
}

}  // namespace dunnock::c_api
