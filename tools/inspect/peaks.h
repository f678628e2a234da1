#pragma once

#include <map>
#include <string>

#include "dunnock/extractor.h"

namespace dunnock::tools {

// The best rates of a back end on this machine. Each is measured when it is first needed, on the engine's best case.
class Peaks {
public:
    explicit Peaks(const Option& option) : option_(option) {}

    // The greater of the step's shares of the peak arithmetic and of the peak bandwidth.
    double share(const StepProfile& step, bool int8);

    // Per millisecond, for those measured so far.
    std::map<std::string, double> macs;    // by "float" or "int8"
    std::map<std::int64_t, double> bytes;  // by the bytes in use, which decide the level of cache

private:
    double mac_rate(bool int8);
    double byte_rate(std::int64_t step_bytes);

    Option option_;
};

}  // namespace dunnock::tools
