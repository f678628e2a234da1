#include "runtime/topology.h"

#include <algorithm>
#include <fstream>
#include <set>
#include <vector>

#include "core/error.h"

namespace dunnock {
namespace {

// The file's first number, or -1.
std::vector<long long> read_of_each(const std::string& folder, const std::vector<int>& cores, const char* file) {
    std::vector<long long> values;
    for (const int core : cores) {
        std::ifstream stream(format("{}/cpu{}/{}", folder, core, file));
        stream.imbue(std::locale::classic());
        if (!(stream >> values.emplace_back())) values.back() = -1;
    }
    return values;
}

// Only the slowest kind can be little, since a phone's middle cores are worth using. Capacity tells kinds apart better
// than the clock does, but most x86 kernels give every core the same.
std::vector<char> find_little(const std::string& folder, const std::vector<int>& cores) {
    std::vector<char> little(cores.size());
    for (const auto& [file, share] : {std::pair{"cpu_capacity", 0.7}, {"cpufreq/cpuinfo_max_freq", 0.85}}) {
        const std::vector<long long> speeds = read_of_each(folder, cores, file);
        const auto [slowest, fastest] = std::minmax_element(speeds.begin(), speeds.end());
        if (*slowest <= 0 || *slowest == *fastest) continue;
        const double limit = std::min(1.1 * static_cast<double>(*slowest), share * static_cast<double>(*fastest));
        for (std::size_t i = 0; i < cores.size(); ++i) little[i] = static_cast<double>(speeds[i]) < limit ? 1 : 0;
        break;
    }
    return little;
}

}  // namespace

Topology read_topology(const std::string& folder, const CpuSet& cores) {
    std::vector<int> numbers;
    for (int core = 0; core < CpuSet::capacity; ++core) {
        if (cores.is_enabled(core)) numbers.push_back(core);
    }
    const std::vector<char> little = find_little(folder, numbers);
    const std::vector<long long> first_siblings = read_of_each(folder, numbers, "topology/thread_siblings_list");
    Topology topology;
    std::set<long long> counted;
    for (std::size_t i = 0; i < numbers.size(); ++i) {
        const bool is_new = first_siblings[i] < 0 || counted.insert(first_siblings[i]).second;
        for (Topology::Cores* kind : {&topology.all, little[i] != 0 ? &topology.little : &topology.big}) {
            kind->logical.enable(numbers[i]);
            kind->physical += is_new ? 1 : 0;
        }
    }
    return topology;
}

}  // namespace dunnock
