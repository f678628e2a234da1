// What differs in an Android process. A static build links this file for its log, and so gets the constructor too.
#include "android/process.h"

#include <android/log.h>

#include <cstdlib>

namespace dunnock::android {
namespace {

// The NDK's OpenMP aborts when the system refuses the affinity that it gives a new thread, as phones do while cores
// are offline (android/ndk issue 1180). This runs before an app's global Net can start OpenMP.
[[gnu::constructor(101)]] void keep_openmp_from_setting_affinity() { setenv("KMP_AFFINITY", "disabled", 0); }

}  // namespace

void write_to_logcat(LogLevel level, const char* message) {
    __android_log_write(level == LogLevel::error ? ANDROID_LOG_ERROR : ANDROID_LOG_WARN, "dunnock", message);
}

}  // namespace dunnock::android
