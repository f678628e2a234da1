#include "layer/gpu/schedule.h"

namespace dunnock::gpu {
namespace {

bool overlap(const Region& a, const Region& b) {
    return a.buffer == b.buffer && a.bytes > 0 && b.bytes > 0 && a.offset < b.offset + b.bytes &&
           b.offset < a.offset + a.bytes;
}

bool writes_over(const Launch& writer, const Launch& other) {
    for (const int slot : {result_slot, spare_slot, counters_slot}) {
        for (const Region& region : other.slots) {
            if (overlap(writer.slots[slot], region)) return true;
        }
    }
    return false;
}

}  // namespace

// A launch simply follows whatever is 32 or more places before it. Those 32 to 63 back cover all the rest by the same
// rule, so one word holds what is known of a launch's ancestors and the work stays linear.
void find_dependencies(std::vector<Launch>& launches) {
    std::vector<std::uint64_t> ancestors(launches.size());  // bit d: the launch d places back
    for (int i = 0; i < std::ssize(launches); ++i) {
        for (int back = 1; back < 64 && back <= i; ++back) {
            if ((ancestors[i] >> back & 1) != 0) continue;
            const Launch& earlier = launches[i - back];
            if (back < 32 && !writes_over(earlier, launches[i]) && !writes_over(launches[i], earlier)) continue;
            launches[i].after.push_back(i - back);
            ancestors[i] |= (ancestors[i - back] | 1) << back;
        }
    }
}

}  // namespace dunnock::gpu
