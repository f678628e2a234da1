#pragma once

#include <atomic>
#include <limits>

namespace dunnock::cpu {

// Whether a brief plan is quicker on one thread. Waking the others and passing data between cores costs from one to
// a hundred microseconds, by where the cores are and how long they have idled, so both ways are timed now and then.
// The shares are the same either way, and so is the result. Callers that overlap can only spoil a measurement.
class Pace {
public:
    struct Turn {
        bool alone, timed;
    };

    Turn next(int threads) {
        const unsigned turn = turns_.fetch_add(1, relaxed) % period;
        if (turn == 0) together_.store(never, relaxed), alone_.store(never, relaxed);
        if (turn < trials) return {false, true};
        const float together = together_.load(relaxed);
        if (turn < 2 * trials && together * static_cast<float>(threads) < brief_seconds) return {true, true};
        return {alone_.load(relaxed) < together, false};
    }

    // For a turn that is `timed`.
    void record(Turn turn, double seconds) {
        std::atomic<float>& best = turn.alone ? alone_ : together_;
        if (seconds < best.load(relaxed)) best.store(static_cast<float>(seconds), relaxed);
    }

private:
    static constexpr unsigned period = 1024, trials = 4;
    static constexpr float brief_seconds = 1e-3F, never = std::numeric_limits<float>::infinity();
    static constexpr auto relaxed = std::memory_order_relaxed;

    std::atomic<unsigned> turns_ = 0;
    std::atomic<float> together_ = never, alone_ = never;
};

}  // namespace dunnock::cpu
