#include "layer/cpu/team.h"

#include <omp.h>

#include <bitset>
#include <thread>
#include <utility>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#include "core/limits.h"
#include "dunnock/option.h"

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

void relax() {
#if defined(__SSE2__)
    _mm_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

// How far one share has got, in steps. The counts have a cache line each, since only the second is watched.
class Share {
public:
    bool claim(int step) {
        for (int seen = __atomic_load_n(&claimed_, __ATOMIC_RELAXED); seen <= step;) {
            if (__atomic_compare_exchange_n(&claimed_, &seen, step + 1, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
                return true;
        }
        return false;
    }

    bool is_finished(int step) const { return __atomic_load_n(&finished_, __ATOMIC_ACQUIRE) > step; }
    void finish(int step) { __atomic_store_n(&finished_, step + 1, __ATOMIC_RELEASE); }

private:
    alignas(2 * cache_line) int claimed_ = 0;
    alignas(2 * cache_line) int finished_ = 0;
};

// The first thread to reach the end of a step reads the clock, since any one thread may be late.
class Stopwatch {
public:
    explicit Stopwatch(std::span<double> seconds) : seconds_(seconds) {}

    // With the count of steps that are done, from 0.
    void reach(int steps) {
        if (seconds_.empty()) return;
        const double now = omp_get_wtime();
        if (reached_.claim(steps)) (steps == 0 ? start_ : seconds_[steps - 1]) = now;
    }
    // Turns the readings into the steps' times.
    void stop() {
        for (double& time : seconds_) time = time - std::exchange(start_, time);
    }

private:
    Share reached_;
    std::span<double> seconds_;
    double start_ = 0;
};

// A thread runs its own shares, and then any whose thread is late to start: that one may be asleep, may
// have no core, or may not have been granted. So a run on a busy machine goes at the pace of the threads that can run.
class Worker {
public:
    Worker(const Steps& steps, const Frame& frame, Share* shares, int thread, int team)
        : steps_(steps), frame_(frame), shares_(shares), thread_(thread), team_(team) {}

    void run(Stopwatch& stopwatch) {
        [[maybe_unused]] const FlushDenormals flush;
        stopwatch.reach(0);
        for (int step = 0; step < static_cast<int>(steps_.size()); ++step) {
            const int count = steps_[step]->shares;
            // With more shares than threads, each takes neighbouring ones.
            const Range own =
                count > team_ ? part_of(count, thread_, team_) : Range{thread_, std::min(thread_ + 1, count)};
            for (auto share = static_cast<int>(own.begin); share < own.end; ++share) attempt(step, share);
            if (step + 1 < std::ssize(steps_) && thread_ < steps_[step + 1]->shares) steps_[step + 1]->warm_up(thread_);
            for (int share = 0; share < count; ++share) await(step, share);
            stopwatch.reach(step + 1);
        }
    }

private:
    bool attempt(int step, int share) {
        if (!shares_[share].claim(step)) return false;
        steps_[step]->run(frame_, share);
        shares_[share].finish(step);
        return true;
    }

    void await(int step, int share) {
        constexpr int spins_before_helping = 100, spins_before_yielding = 2000;
        const int patience = helped_[share] ? 0 : spins_before_helping;
        for (int spins = 0; !shares_[share].is_finished(step); spins = std::min(spins + 1, spins_before_yielding)) {
            if (spins == patience) helped_[share] = attempt(step, share);
            spins < spins_before_yielding ? relax() : std::this_thread::yield();
        }
    }

    const Steps& steps_;
    const Frame& frame_;
    Share* shares_;
    int thread_, team_;
    std::bitset<limits::threads> helped_;  // whose share it ran last time
};

}  // namespace

void Team::run(const Steps& steps, const Frame& frame, int threads, Pace& pace, std::span<double> seconds) {
    // More threads than cores would only take turns.
    const int team = std::min(threads, get_cpu_count());
    Share few[4];
    std::vector<Share> many(threads > 4 ? threads : 0);
    Share* shares = many.empty() ? few : many.data();
    Stopwatch stopwatch(seconds);
    if (team == 1 || runs_alone_ > 0) {
        runs_alone_ -= team > 1 ? 1 : 0;
        Worker(steps, frame, shares, 0, 1).run(stopwatch);
        return stopwatch.stop();
    }
    const Pace::Turn turn = pace.next(team);
    const double began = turn.alone && !turn.timed ? 0 : omp_get_wtime();
    if (turn.alone) {
        Worker(steps, frame, shares, 0, 1).run(stopwatch);
        if (turn.timed) pace.record(turn, omp_get_wtime() - began);
        return stopwatch.stop();
    }
    double working = 0;
#pragma omp parallel num_threads(team)
    {
        const double joined = omp_get_wtime();
        Worker(steps, frame, shares, omp_get_thread_num(), team).run(stopwatch);
        if (omp_get_thread_num() == 0) working = omp_get_wtime() - joined;
    }
    stopwatch.stop();
    const double elapsed = omp_get_wtime() - began;
    if (turn.timed) pace.record(turn, elapsed);
    constexpr double longer_than_waking = 1e-3;
    const bool stalled = elapsed - working > std::max(longer_than_waking, working / 2);
    runs_alone_ = stalled ? next_runs_alone_ : 0;
    next_runs_alone_ = stalled ? std::clamp(2 * next_runs_alone_, 4, 64) : next_runs_alone_ / 2;
}

}  // namespace dunnock::cpu
