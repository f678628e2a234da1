#include "support/allocations.h"

#include <omp.h>

#include <cstdio>
#include <cstdlib>
#include <new>

namespace dunnock::test {
namespace {

thread_local Allocations* watcher = nullptr;

// Every test also checks the first rule here.
[[maybe_unused]] bool admit(std::size_t size) {
    if (omp_get_level() > 0) {
        std::fputs("An OpenMP region allocated memory. If there were none, the program would end.\n", stderr);
        std::abort();
    }
    return watcher == nullptr || watcher->admit(size);
}

}  // namespace

Allocations::Allocations(std::int64_t failing) : failing_(failing) { watcher = this; }

Allocations::~Allocations() { watcher = nullptr; }

#if DUNNOCK_WATCHES_ALLOCATIONS
#if defined(_WIN64)
#define OPERATOR_NEW "_Znwy"
#elif defined(__LP64__)
#define OPERATOR_NEW "_Znwm"
#else
#define OPERATOR_NEW "_Znwj"
#endif

// The linker's --wrap gives these their names.
void* real_malloc(std::size_t size) asm("__real_malloc");
void* real_new(std::size_t size) asm("__real_" OPERATOR_NEW);
void* watched_malloc(std::size_t size) asm("__wrap_malloc");
void* watched_new(std::size_t size) asm("__wrap_" OPERATOR_NEW);

void* watched_malloc(std::size_t size) { return admit(size) ? real_malloc(size) : nullptr; }

void* watched_new(std::size_t size) { return admit(size) ? real_new(size) : throw std::bad_alloc(); }
#endif

}  // namespace dunnock::test
