#include "windows/system.h"

#include <cstring>

#include "core/error.h"
#include "dunnock/net.h"
// Last, since its macros take common names.
#include <windows.h>

namespace dunnock {
namespace {

Status load_by_wide_path(Net& net, Status (Net::*load)(const char*), const wchar_t* path) {
    if (path == nullptr) return (net.*load)(nullptr);
    std::string utf8;
    Status converted = guarded([&] {
        utf8.resize(WideCharToMultiByte(CP_UTF8, 0, path, -1, nullptr, 0, nullptr, nullptr));
        WideCharToMultiByte(CP_UTF8, 0, path, -1, utf8.data(), static_cast<int>(utf8.size()), nullptr, nullptr);
    });
    return converted == Status::ok ? (net.*load)(utf8.c_str()) : std::move(converted);
}

}  // namespace

Status Net::load_param(const wchar_t* path) { return load_by_wide_path(*this, &Net::load_param, path); }

Status Net::load_param_bin(const wchar_t* path) { return load_by_wide_path(*this, &Net::load_param_bin, path); }

Status Net::load_model(const wchar_t* path) { return load_by_wide_path(*this, &Net::load_model, path); }

std::wstring windows::wide_path(const char* path) {
    const auto bytes = static_cast<int>(std::strlen(path));
    std::wstring wide(bytes, L'\0');
    const int from_utf8 = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, bytes, wide.data(), bytes);
    wide.resize(from_utf8 > 0 ? from_utf8 : MultiByteToWideChar(CP_ACP, 0, path, bytes, wide.data(), bytes));
    return wide;
}

void* windows::load_library(const char* name) {
    return LoadLibraryExA(name, nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
}

void* windows::find_function(void* library, const char* name) {
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

}  // namespace dunnock
