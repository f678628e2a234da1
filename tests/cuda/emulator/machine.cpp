#include "machine.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <span>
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

constexpr int most_threads = 256 * cuda::most_cluster_groups, warp_size = 32;
constexpr std::size_t stack_words = 8192 + 24;  // not a power of two, or every stack would share its cache sets
constexpr std::size_t guard_bytes = 4096, most_shared_bytes = 228 << 10;

enum class State { fresh, ready, at_warp_meeting, at_barrier, at_cluster_barrier, done };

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
alignas(1024)
    std::array<std::array<std::byte, most_shared_bytes + 2 * guard_bytes>, cuda::most_cluster_groups> shared_memories;
Fiber* current = nullptr;
void* scheduler = nullptr;
void (*warp_work)(void* const*) = nullptr;
int stacks_in_use = 0;

void yield(State state) {
    current->state = state;
    dunnock_switch_stacks(&current->stack_pointer, scheduler);
}

void enter() {
    grid->kernel->body(grid->parameters);
    if (!running.thread->copies.empty()) fault("a thread ended with a copy in flight");
    if (running.thread->index == 0 && !running.thread->has_waited)
        fault("a group ended without waiting for earlier launches");
    yield(State::done);
}

void resume(Fiber& fiber) {
    const bool fresh = fiber.state == State::fresh;
    if (fresh) {
        void** top = stacks[stacks_in_use].data() + stack_words;
        top[-2] = reinterpret_cast<void*>(enter);
        fiber.stack_pointer = top - 8;
    }
    current = &fiber, running.thread = &fiber.thread;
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

std::byte* shared_of(int rank) { return shared_memories[rank].data() + guard_bytes; }

// Each warp runs on to its next barrier before another starts, which shows a missing barrier in one order or the other.
// Says whether the group has stopped at a barrier for its cluster.
bool run_group(int rank, bool backwards) {
    const int threads = grid->kernel->threads;
    const std::span group(&fibers[static_cast<std::size_t>(rank) * threads], threads);
    while (!faulted) {
        for (int i = 0; i < threads; i += warp_size)
            run_warp(&group[backwards ? threads - warp_size - i : i], backwards);
        const State reached = group[0].state;
        for (Fiber& fiber : group) {
            if (std::exchange(fiber.state, State::ready) != reached) fault("only part of a group reached a barrier");
        }
        if (reached == State::at_cluster_barrier) return true;
        if (reached == State::done) break;
    }
    std::memset(shared_of(rank), 0xff, grid->shared_bytes);
    return false;
}

// Its groups take turns in the same way.
void run_cluster(int first_group, bool backwards) {
    const int threads = grid->kernel->threads, groups = grid->cluster_groups;
    stacks_in_use = 0;
    for (int i = 0; i < groups * threads; ++i) {
        fibers[i].state = State::fresh;
        ThreadState& thread = fibers[i].thread;
        thread.index = i % threads, thread.group = first_group + i / threads, thread.shared = shared_of(i / threads);
        thread.has_waited = thread.has_unshown_copies = false, thread.commits = 0, thread.copies.clear();
    }
    for (int waiting = groups; waiting > 0 && !faulted;) {
        waiting = 0;
        for (int i = 0; i < groups; ++i) waiting += run_group(backwards ? groups - 1 - i : i, backwards) ? 1 : 0;
        if (waiting % groups != 0) fault("only part of a cluster reached a barrier");
    }
}

}  // namespace

void fault(const char* what) {
    if (std::exchange(faulted, true)) return;
    std::fprintf(stderr, "emulator: %s", what);
    if (grid != nullptr) std::fprintf(stderr, ", in group %d of %s", running.thread->group, grid->kernel->name.data());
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
    const int size = grid->cluster_groups, clusters = grid->groups / size;
    running = {grid->architecture, nullptr, grid->shared_bytes,
               allocation_of(grid->parameters.slots[gpu::result_slot], 1)};
    for (int rank = 0; rank < size; ++rank)
        std::memset(shared_memories[rank].data(), 0xff, grid->shared_bytes + 2 * guard_bytes);
    for (int i = 0; i < clusters && !faulted; ++i)
        run_cluster((backwards ? clusters - 1 - i : i) * size, backwards != (i % 2 == 0));
    for (int rank = 0; rank < size; ++rank) {
        for (const std::byte* guard : {shared_of(rank) - guard_bytes, shared_of(rank) + grid->shared_bytes}) {
            if (std::count(guard, guard + guard_bytes, std::byte{0xff}) != guard_bytes)
                fault("a write missed shared memory");
        }
    }
    grid = nullptr;
}

void meet_group() { yield(State::at_barrier); }
void meet_cluster() { yield(State::at_cluster_barrier); }

const void* in_group(const void* place, int rank) {
    if (rank >= 0 && rank < grid->cluster_groups)
        return shared_of(rank) + (static_cast<const std::byte*>(place) - running.thread->shared);
    fault("a group read from outside its cluster");
    return place;
}

void meet_warp(void* own, void (*work)(void* const* lanes)) {
    current->offer = own;
    warp_work = work;
    yield(State::at_warp_meeting);
}

}  // namespace dunnock::emulator
