#include "support/allocations.h"

#include <omp.h>

#include <cstdio>
#include <cstdlib>
#include <new>

namespace dunnock::test {
namespace {

thread_local Allocations* watcher = nullptr;

// Every test also checks the first rule here.
bool admit(std::size_t size) {
    if (omp_get_level() > 0) {
        std::fputs("An OpenMP region allocated memory. If there were none, the program would end.\n", stderr);
        std::abort();
    }
    return watcher == nullptr || watcher->admit(size);
}

}  // namespace

Allocations::Allocations(std::int64_t failing) : failing_(failing) { watcher = this; }

Allocations::~Allocations() { watcher = nullptr; }

// The linker's --wrap gives these their names.
void* real_malloc(std::size_t size) asm("__real_malloc");
void* real_new(std::size_t size) asm("__real__Znwm");
void* watched_malloc(std::size_t size) asm("__wrap_malloc");
void* watched_new(std::size_t size) asm("__wrap__Znwm");

void* watched_malloc(std::size_t size) { return admit(size) ? real_malloc(size) : nullptr; }

void* watched_new(std::size_t size) { return admit(size) ? real_new(size) : throw std::bad_alloc(); }

}  // namespace dunnock::test
