#pragma once

// CMake and pkg-config define DUNNOCK_SHARED for the users of a DLL.
#if !defined(_WIN32)
#define DUNNOCK_API __attribute__((visibility("default")))
#elif defined(DUNNOCK_BUILDING_SHARED)
#define DUNNOCK_API __declspec(dllexport)
#elif defined(DUNNOCK_SHARED)
#define DUNNOCK_API __declspec(dllimport)
#else
#define DUNNOCK_API
#endif
