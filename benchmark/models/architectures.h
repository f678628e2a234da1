#pragma once

#include <string>
#include <vector>

namespace dunnock::bench {

struct NamedGraph {
    std::string name, description;
    std::string text;  // of the .param
};

// In running order.
std::vector<NamedGraph> builtin_graphs();

}  // namespace dunnock::bench
