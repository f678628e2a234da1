#pragma once

#include "dunnock/status.h"

namespace dunnock::android {

// An app's stderr goes nowhere.
void write_to_logcat(LogLevel level, const char* message);

}  // namespace dunnock::android
