#pragma once

#if defined(_WIN32)
#if defined(DUNNOCK_BUILDING_SHARED)
#define DUNNOCK_API __declspec(dllexport)
#else
#define DUNNOCK_API
#endif
#else
#define DUNNOCK_API __attribute__((visibility("default")))
#endif
