#include "dunnock/cpu.h"

#include <omp.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <system_error>

#if defined(__linux__)
#include <sys/syscall.h>
#include <unistd.h>
#endif

#if !defined(_WIN32)
#include <pthread.h>
#endif

#include "core/error.h"
#include "core/limits.h"
#include "runtime/topology.h"

namespace dunnock {
namespace {

std::atomic<int> chosen_powersave = 0;

// A forked child would wait for ever for the threads of GNU OpenMP, so they are stopped first. The next parallel region
// starts them again. LLVM's OpenMP sees to forks itself.
#if !defined(_WIN32) && !defined(KMP_VERSION_MAJOR)
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif

// The system's own cpu_set_t has only 32 bits on 32-bit Android, so the calls are made directly.
#if defined(__linux__)
constexpr int word_bits = 8 * sizeof(unsigned long);
using Mask = std::array<unsigned long, CpuSet::capacity / word_bits>;
#endif

CpuSet allowed_cores() {
    CpuSet cores;
#if defined(__linux__)
    Mask mask{};
    syscall(SYS_sched_getaffinity, 0, sizeof mask, mask.data());
    for (int core = 0; core < CpuSet::capacity; ++core) {
        if ((mask[core / word_bits] >> core % word_bits & 1) != 0) cores.enable(core);
    }
#endif
    // OMP_PROC_BIND ties this thread to one core, but OpenMP still counts all that its threads may have.
    for (int core = 0; cores.num_enabled() < get_cpu_count(); ++core) cores.enable(core);
    return cores;
}

// 0, or why it failed.
int bind_this_thread([[maybe_unused]] const CpuSet& cores) {
#if defined(__linux__)
    Mask mask{};
    for (int core = 0; core < CpuSet::capacity; ++core)
        mask[core / word_bits] |= (cores.is_enabled(core) ? 1UL : 0) << core % word_bits;
    return syscall(SYS_sched_setaffinity, 0, sizeof mask, mask.data()) == 0 ? 0 : errno;
#else
    return ENOTSUP;
#endif
}

const Topology& topology() {
    static const Topology known = [] {
        Topology read;
        const CpuSet cores = allowed_cores();
        read.all = read.big = {cores, cores.num_enabled()};
        guarded([&] { read = read_topology("/sys/devices/system/cpu", cores); });
        return read;
    }();
    return known;
}

}  // namespace

int get_cpu_count() {
    static const int count = std::clamp(omp_get_num_procs(), 1, limits::threads);
    return count;
}

int get_big_cpu_count() { return topology().big.logical.num_enabled(); }
int get_little_cpu_count() { return topology().little.logical.num_enabled(); }
int get_physical_cpu_count() { return topology().all.physical; }
int get_physical_big_cpu_count() { return std::min(topology().big.physical, get_cpu_count()); }
int get_physical_little_cpu_count() { return topology().little.physical; }

// Threads that OpenMP starts later inherit the caller's cores.
Status set_cpu_thread_affinity(const CpuSet& cores) {
    return guarded([&] {
        topology();  // which must see the cores that the process began with
        int failure = 0;
#pragma omp parallel num_threads(get_cpu_count()) reduction(max : failure)
        failure = bind_this_thread(cores);
        require(failure == 0, "threads cannot be bound to those {} cores: {}", cores.num_enabled(),
                std::generic_category().message(failure));
    });
}

const CpuSet& get_cpu_thread_affinity_mask(int powersave) {
    if (powersave == 1 && get_little_cpu_count() > 0) return topology().little.logical;
    return (powersave == 2 ? topology().big : topology().all).logical;
}

Status set_cpu_powersave(int powersave) {
    Status status = guarded([&] {
        require(powersave >= 0 && powersave <= 2, "powersave is {}, but must be 0 (all cores), 1 (little) or 2 (big)",
                powersave);
    });
    if (status == 0) status = set_cpu_thread_affinity(get_cpu_thread_affinity_mask(powersave));
    if (status == 0) chosen_powersave = powersave;
    return status;
}

int get_cpu_powersave() { return chosen_powersave; }

}  // namespace dunnock
