#include "layer/cpu/team.h"

#include <omp.h>

#include <thread>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "core/limits.h"

namespace dunnock::cpu {
namespace {

// Denormals count as zero during a run, as in ncnn: on x86 they would make some arithmetic many times slower.
class FlushDenormals {
#if defined(__SSE2__)
public:
    FlushDenormals() { _mm_setcsr(saved_ | 0x8040); }
    FlushDenormals(const FlushDenormals&) = delete;
    FlushDenormals& operator=(const FlushDenormals&) = delete;
    ~FlushDenormals() { _mm_setcsr(saved_); }

private:
    unsigned saved_ = _mm_getcsr();
#endif
};

// The steps that one thread has finished. Each has a cache line of its own and one writer.
struct alignas(2 * cache_line) Progress {
    int steps;

    void publish(int count) { __atomic_store_n(&steps, count, __ATOMIC_RELEASE); }

    // Spins briefly, then lets other threads run: the awaited one may have no core.
    void await(int count) const {
        constexpr int patient_spins = 400;
        for (int spins = 0; __atomic_load_n(&steps, __ATOMIC_ACQUIRE) < count;) {
            if (spins == patient_spins) {
                std::this_thread::yield();
                continue;
            }
            ++spins;
#if defined(__SSE2__)
            _mm_pause();
#elif defined(__aarch64__)
            asm volatile("yield");
#endif
        }
    }
};

void run_thread(const Steps& steps, const Frame& frame, std::span<Progress> team, int thread,
                std::span<double> seconds) {
    [[maybe_unused]] const FlushDenormals flush;
    const int size = static_cast<int>(team.size()), count = static_cast<int>(steps.size());
    // Whoever worked on a step had waited for all the steps before it, so only they need be waited for.
    const auto await_step = [&](int index) {
        for (int other = 0; other < std::min(size, steps[index]->shares); ++other) {
            if (other != thread) team[other].await(index + 1);
        }
    };
    for (int index = 0; index < count; ++index) {
        const Step& step = *steps[index];
        if (thread >= step.shares) continue;
        if (index > 0) await_step(index - 1);
        const bool timed = thread == 0 && !seconds.empty();
        const double began = timed ? omp_get_wtime() : 0;
        for (int share = thread; share < step.shares; share += size) step.run(frame, share);
        team[thread].publish(index + 1);
        if (timed) {
            await_step(index);
            seconds[index] = omp_get_wtime() - began;
        }
    }
}

}  // namespace

void run_steps(const Steps& steps, const Frame& frame, int threads, std::span<double> seconds) {
    Progress team[limits::threads];
    for (int thread = 0; thread < threads; ++thread) team[thread].steps = 0;
    if (threads == 1) return run_thread(steps, frame, {team, 1}, 0, seconds);
        // OpenMP may grant fewer threads than were asked for; then some take several shares.
#pragma omp parallel num_threads(threads)
    run_thread(steps, frame, std::span(team).first(omp_get_num_threads()), omp_get_thread_num(), seconds);
}

}  // namespace dunnock::cpu
