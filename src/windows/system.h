#pragma once

#include <string>

// The calls to Windows itself, which keep <windows.h> and its macros from the rest of the library.
namespace dunnock::windows {

// From UTF-8. What is not valid as that is in the system's code page, as main's arguments and ncnn's paths are.
std::wstring wide_path(const char* path);

// A DLL of the application or the system, never of the current folder; or null.
void* load_library(const char* name);
void* find_function(void* library, const char* name);

}  // namespace dunnock::windows
