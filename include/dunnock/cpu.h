#pragma once

#include <bitset>
#include <cstddef>

#include "dunnock/export.h"
#include "dunnock/status.h"

#pragma push_macro("Status")
#undef Status

namespace dunnock {

// The instruction set that the cpu back end uses here. The environment variable DUNNOCK_CPU_TIER caps it.
DUNNOCK_API const char* get_cpu_tier();

// The cores that this process may run on. Where all are alike, all are big.
DUNNOCK_API int get_cpu_count();
DUNNOCK_API int get_big_cpu_count();
DUNNOCK_API int get_little_cpu_count();
// The same, counting the hardware threads of one core once.
DUNNOCK_API int get_physical_cpu_count();
DUNNOCK_API int get_physical_big_cpu_count();
DUNNOCK_API int get_physical_little_cpu_count();

// Cores, by the system's numbers. A number that is out of range is never enabled.
class CpuSet {
public:
    static constexpr int capacity = 1024;

    void enable(int core) { set(core, true); }
    void disable(int core) { set(core, false); }
    void disable_all() { cores_.reset(); }
    bool is_enabled(int core) const { return holds(core) && cores_[static_cast<std::size_t>(core)]; }
    int num_enabled() const { return static_cast<int>(cores_.count()); }

private:
    static bool holds(int core) { return core >= 0 && core < capacity; }
    void set(int core, bool enabled) {
        if (holds(core)) cores_[static_cast<std::size_t>(core)] = enabled;
    }

    std::bitset<capacity> cores_;
};

// Binds the calling thread, and the threads that work for it, to those cores. After a failure everything still runs.
DUNNOCK_API Status set_cpu_thread_affinity(const CpuSet& cores);

// `powersave` is 0 for all the cores, 1 for the little ones and 2 for the big ones. With no little ones, 1 means all.
DUNNOCK_API const CpuSet& get_cpu_thread_affinity_mask(int powersave);
DUNNOCK_API Status set_cpu_powersave(int powersave);
DUNNOCK_API int get_cpu_powersave();

}  // namespace dunnock

#pragma pop_macro("Status")
