#include "machine.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <utility>

// Saves this fiber's registers on its stack and resumes another. swapcontext would make a system call each time.
extern "C" void dunnock_switch_stacks(void** save, void* resume);
asm(R"(
    .pushsection .text
    .hidden dunnock_switch_stacks
    .globl dunnock_switch_stacks
dunnock_switch_stacks:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    pop %rax
    jmp *%rax
    .popsection
)");

namespace dunnock::emulator {

std::vector<Allocation> allocations;
Running running;

namespace {

constexpr int most_threads = 256, warp_size = 32;
constexpr std::size_t stack_words = 8192 + 24;  // not a power of two, or every stack would share its cache sets
constexpr std::size_t guard_bytes = 4096, most_shared_bytes = 228 << 10;

enum class State { fresh, ready, at_warp_meeting, at_barrier, done };

struct Fiber {
    State state = State::fresh;
    void* stack_pointer = nullptr;
    void* offer = nullptr;
    ThreadState thread;
};

bool faulted = false;
const Grid* grid = nullptr;
std::array<Fiber, most_threads> fibers;
alignas(16) std::array<std::array<void*, stack_words>, most_threads> stacks;
alignas(128) std::array<std::byte, most_shared_bytes + 2 * guard_bytes> shared_memory;
void* scheduler = nullptr;
void (*warp_work)(void* const*) = nullptr;
int stacks_in_use = 0;

void yield(State state) {
    Fiber& fiber = fibers[running.thread->index];
    fiber.state = state;
    dunnock_switch_stacks(&fiber.stack_pointer, scheduler);
}

void enter() {
    grid->kernel->body(grid->parameters);
    if (!running.thread->copies.empty()) fault("a thread ended with a copy in flight");
    if (!running.thread->has_waited) fault("a thread ended without waiting for earlier launches");
    yield(State::done);
}

void resume(Fiber& fiber) {
    const bool fresh = fiber.state == State::fresh;
    if (fresh) {
        void** top = stacks[stacks_in_use].data() + stack_words;
        top[-2] = reinterpret_cast<void*>(enter);
        fiber.stack_pointer = top - 8;
    }
    running.thread = &fiber.thread;
    dunnock_switch_stacks(&scheduler, fiber.stack_pointer);
    // A thread that never waits leaves its stack, still in the cache, to the next.
    if (fresh && fiber.state != State::done) ++stacks_in_use;
}

// Takes a warp as far as it can go alone.
void run_warp(Fiber* lanes, bool backwards) {
    while (true) {
        int meeting = 0;
        for (int i = 0; i < warp_size; ++i) {
            Fiber& lane = lanes[backwards ? warp_size - 1 - i : i];
            if (lane.state == State::fresh || lane.state == State::ready) resume(lane);
            meeting += lane.state == State::at_warp_meeting ? 1 : 0;
        }
        if (meeting == 0) return;
        if (meeting < warp_size) return fault("only part of a warp reached an instruction that needs all of it");
        std::array<void*, warp_size> offers{};
        for (int i = 0; i < warp_size; ++i) offers[i] = lanes[i].offer, lanes[i].state = State::ready;
        warp_work(offers.data());
    }
}

// Each warp runs on to its next barrier before another starts, which shows a missing barrier in one order or the other.
void run_group(bool backwards) {
    const int threads = grid->kernel->threads;
    stacks_in_use = 0;
    for (int i = 0; i < threads; ++i) {
        fibers[i].state = State::fresh;
        ThreadState& thread = fibers[i].thread;
        thread.index = i, thread.has_waited = false, thread.commits = 0, thread.copies.clear();
    }
    while (!faulted) {
        for (int i = 0; i < threads; i += warp_size)
            run_warp(&fibers[backwards ? threads - warp_size - i : i], backwards);
        int waiting = 0;
        for (int i = 0; i < threads; ++i)
            waiting += std::exchange(fibers[i].state, State::ready) == State::at_barrier ? 1 : 0;
        if (waiting == 0) return;
        if (waiting < threads) fault("only part of a group reached a barrier");
    }
}

}  // namespace

void fault(const char* what) {
    if (std::exchange(faulted, true)) return;
    std::fprintf(stderr, "emulator: %s", what);
    if (grid != nullptr) std::fprintf(stderr, ", in group %d of %s", running.group, grid->kernel->name.data());
    std::fprintf(stderr, "\n");
}

bool take_fault() { return std::exchange(faulted, false); }

std::vector<Kernel>& kernels() {
    static std::vector<Kernel> all;
    return all;
}

void run(const Grid& launched) {
    static bool backwards = false;
    backwards = !backwards;
    grid = &launched;
    std::byte* shared = shared_memory.data() + guard_bytes;
    running = {grid->architecture, 0, nullptr, shared, grid->shared_bytes};
    std::memset(shared_memory.data(), 0xff, grid->shared_bytes + 2 * guard_bytes);
    for (int i = 0; i < grid->groups && !faulted; ++i) {
        running.group = backwards ? grid->groups - 1 - i : i;
        std::memset(shared, 0xff, grid->shared_bytes);
        run_group(backwards != (i % 2 == 0));
    }
    for (const std::byte* guard : {shared - guard_bytes, shared + grid->shared_bytes}) {
        if (std::count(guard, guard + guard_bytes, std::byte{0xff}) != guard_bytes)
            fault("a write missed shared memory");
    }
    grid = nullptr;
}

void meet_group() { yield(State::at_barrier); }

void meet_warp(void* own, void (*work)(void* const* lanes)) {
    fibers[running.thread->index].offer = own;
    warp_work = work;
    yield(State::at_warp_meeting);
}

}  // namespace dunnock::emulator
