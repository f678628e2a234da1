#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "layer/cuda/launch.h"

// The emulated GPU: memory that checks each access, and groups that run a fiber for each thread.
namespace dunnock::emulator {

using cuda::Address;

// Records the first fault, which the next synchronisation reports.
void fault(const char* what);
bool take_fault();

// Device addresses are not canonical, so the host cannot read through them by mistake. New memory holds NaNs.
struct Allocation {
    std::byte* data = nullptr;
    std::size_t size = 0;
    int device = 0;
};
constexpr Address device_bit = Address{1} << 60;
constexpr int offset_bits = 36;
extern std::vector<Allocation> allocations;

// Null unless that many bytes lie in one live allocation.
inline const Allocation* allocation_of(Address address, std::size_t bytes) {
    const Address index = (address ^ device_bit) >> offset_bits;
    const bool inside =
        index < allocations.size() && address % (Address{1} << offset_bits) + bytes <= allocations[index].size;
    return inside ? &allocations[index] : nullptr;
}

inline std::byte* translate(Address address, std::size_t bytes) {
    const Allocation* allocation = allocation_of(address, bytes);
    return allocation != nullptr ? allocation->data + address % (Address{1} << offset_bits) : nullptr;
}

struct Kernel {
    std::string_view name;
    int threads;
    void (*body)(const cuda::Parameters&);
};
std::vector<Kernel>& kernels();

struct Grid {
    const Kernel* kernel;
    int architecture, groups;
    std::size_t shared_bytes;
    cuda::Parameters parameters;
    int cluster_groups = 1;
};
void run(const Grid& grid);

// The state of the thread that is running.
struct PendingCopy {
    void* target;
    const void* source;
    int size, bytes, commit;
};
struct ThreadState {
    int index = 0, group = 0;
    std::byte* shared = nullptr;
    bool has_waited = false;          // for earlier launches
    bool has_unshown_copies = false;  // to warpgroups
    int commits = 0;
    std::vector<PendingCopy> copies;
};
struct Running {
    int architecture = 0;
    ThreadState* thread = nullptr;
    std::size_t shared_bytes = 0;
    const Allocation* working = nullptr;  // what earlier launches may still be writing
};
extern Running running;

void meet_group();
void meet_cluster();
// The same place in the shared memory of another group of the cluster. That memory holds NaNs once the group has ended.
const void* in_group(const void* place, int rank);
// Once all 32 lanes have come, `work` is called once with what each of them passed.
void meet_warp(void* own, void (*work)(void* const* lanes));

}  // namespace dunnock::emulator
