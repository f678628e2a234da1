#pragma once

#include <cstdint>

// Apple's and Microsoft's linkers cannot wrap a function.
#if defined(__APPLE__) || defined(_MSC_VER)
#define DUNNOCK_WATCHES_ALLOCATIONS 0
#else
#define DUNNOCK_WATCHES_ALLOCATIONS 1
#endif

namespace dunnock::test {

// Watches this thread's calls of malloc and operator new while it lives, and can make one of them fail.
class Allocations {
public:
    explicit Allocations(std::int64_t failing = -1);
    Allocations(const Allocations&) = delete;
    Allocations& operator=(const Allocations&) = delete;
    ~Allocations();

    bool admit(std::size_t size) {
        bytes += size;
        return count++ != failing_;
    }

    std::int64_t count = 0;
    std::size_t bytes = 0;

private:
    std::int64_t failing_;
};

}  // namespace dunnock::test
