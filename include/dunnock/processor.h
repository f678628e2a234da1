#pragma once

#include "dunnock/export.h"

namespace dunnock {

// Whether this processor and system can run an x86 or ARM extension. `feature` is what follows cpu_support_ in ncnn's
// names, such as "x86_avx2" or "arm_asimddp"; any other gives false.
DUNNOCK_API bool cpu_supports(const char* feature);

// The bytes of the first core's cache at level 2 or 3; 0 when it has none or the system does not say.
DUNNOCK_API int get_cpu_cache_size(int level);

}  // namespace dunnock
