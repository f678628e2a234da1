#pragma once

#include <cmath>

#include "dunnock/image.h"
#include "layer/cpu/tiers.h"
#include "support/support.h"

// The formulas of ncnn's pixel functions, one byte at a time.
namespace dunnock::test {

struct PlainImage {
    int w, h, channels;
    std::vector<unsigned char> bytes = std::vector<unsigned char>(static_cast<std::size_t>(w) * h * channels);

    unsigned char at(int x, int y, int c = 0) const { return bytes[(y * w + x) * channels + c]; }

    template <typename Value>
    static PlainImage of(int w, int h, int channels, Value value) {
        PlainImage image{w, h, channels};
        for (int i = 0; i < w * h * channels; ++i)
            image.bytes[i] = value(i / channels % w, i / channels / w, i % channels);
        return image;
    }

    // A quarter of the bytes are extremes, which would show an overflow.
    static PlainImage noise(Random& random, int w, int h, int channels) {
        return of(w, h, channels, [&](int, int, int) { return std::clamp(random.integer(-42, 297), 0, 255); });
    }

    // With `gap` bytes between the rows, and none after the last, so that a sanitizer sees an access past it.
    std::vector<unsigned char> spaced(int gap) const {
        const int row = w * channels;
        std::vector<unsigned char> result(bytes.size() + std::size_t{1} * gap * (h - 1), 77);
        for (int i = 0; i < row * h; ++i) result[i + i / row * gap] = bytes[i];
        return result;
    }
};

// Sides of one pixel, sides around the lengths of vectors, and some longer ones.
inline int image_side(Random& random) { return random.integer(1, random.pick({2, 9, 36, 80})); }

inline PlainImage resized(const PlainImage& in, int w, int h) {
    const auto taps = [](int o, int from, int to) {
        const auto p = static_cast<float>((o + 0.5) * from / to - 0.5);
        int s = static_cast<int>(std::floor(p));
        float t = p - static_cast<float>(s);
        if (s < 0) s = 0, t = 0;
        if (s >= from - 1) s = from - 2, t = 1;
        return std::array<long, 4>{std::max(s, 0), s + 1, std::lround((1 - t) * 2048), std::lround(t * 2048)};
    };
    return PlainImage::of(w, h, in.channels, [&](int x, int y, int c) {
        const auto a = taps(x, in.w, w), b = taps(y, in.h, h);
        const auto at = [&](long column, long row) {
            return in.at(static_cast<int>(column), static_cast<int>(row), c);
        };
        const auto across = [&](long row) { return (at(a[0], row) * a[2] + at(a[1], row) * a[3]) >> 4; };
        return ((b[2] * across(b[0]) >> 16) + (b[3] * across(b[1]) >> 16) + 2) >> 2;
    });
}

inline PlainImage upright(const PlainImage& in, int type) {
    const int right = in.w - 1, bottom = in.h - 1;
    return PlainImage::of(type < 5 ? in.w : in.h, type < 5 ? in.h : in.w, in.channels, [&](int x, int y, int c) {
        const int from[8][2] = {{x, y}, {right - x, y},  {right - x, bottom - y}, {x, bottom - y},
                                {y, x}, {y, bottom - x}, {right - y, bottom - x}, {right - y, x}};
        return in.at(from[type - 1][0], from[type - 1][1], c);
    });
}

// `before` is what the target held.
inline PlainImage warped(const PlainImage& in, const PlainImage& before, const float* tm, int type, unsigned colour) {
    return PlainImage::of(before.w, before.h, in.channels, [&](int x, int y, int c) -> std::int64_t {
        const auto fixed = [&](const float* m) {
            const volatile float down = m[1] * static_cast<float>(y);
            return std::llround((down + m[2]) * 1024) + std::llround(m[0] * static_cast<float>(x) * 1024);
        };
        const std::int64_t sx = fixed(tm), sy = fixed(tm + 3), fx = sx & 1023, fy = sy & 1023;
        bool outside = false;
        const auto tap = [&](std::int64_t column, std::int64_t row) -> std::int64_t {
            if (column >= 0 && column < in.w && row >= 0 && row < in.h)
                return in.at(static_cast<int>(column), static_cast<int>(row), c);
            outside = true;
            return colour >> 8 * c & 255;
        };
        const auto across = [&](std::int64_t row) {
            return (tap(sx >> 10, row) * (1024 - fx) + tap((sx >> 10) + 1, row) * fx) >> 5;
        };
        const std::int64_t value = (across(sy >> 10) * (1024 - fy) + across((sy >> 10) + 1) * fy) >> 15;
        return outside && type == BORDER_TRANSPARENT ? before.at(x, y, c) : value;
    });
}

// `y` is in 64ths.
inline int colour_of(int y, int u, int v, int c) {
    u -= 128, v -= 128;
    return std::clamp((y + (c == 0 ? 90 * v : c == 1 ? -46 * v - 22 * u : 113 * u)) >> 6, 0, 255);
}

// The chroma has V in this channel, and U in the other.
inline PlainImage rgb_of(const PlainImage& luma, const PlainImage& chroma, int v) {
    return PlainImage::of(luma.w, luma.h, 3, [&](int x, int y, int c) {
        return colour_of(64 * luma.at(x, y), chroma.at(x / 2, y / 2, 1 - v), chroma.at(x / 2, y / 2, v), c);
    });
}

inline std::vector<unsigned char> frame_of(const PlainImage& luma, const PlainImage& chroma) {
    std::vector<unsigned char> frame(luma.bytes.size() + chroma.bytes.size());
    std::copy(chroma.bytes.begin(), chroma.bytes.end(), std::copy(luma.bytes.begin(), luma.bytes.end(), frame.begin()));
    return frame;
}

inline std::string_view letters_of(int format) { return std::array{"RGB", "BGR", "Y", "RGBA", "BGRA"}[format - 1]; }
inline int bytes_of(int format) { return static_cast<int>(letters_of(format).size()); }

inline PlainImage reformatted(const PlainImage& in, int from, int to) {
    return PlainImage::of(in.w, in.h, bytes_of(to), [&](int x, int y, int c) {
        const auto named = [&](char letter) -> int {
            const std::size_t at = letters_of(from).find(letter);
            return at != std::string_view::npos ? in.at(x, y, static_cast<int>(at)) : letter == 'A' ? 255 : in.at(x, y);
        };
        const char letter = letters_of(to)[c];
        return letter == 'Y' ? (77 * named('R') + 150 * named('G') + 29 * named('B')) >> 8 : named(letter);
    });
}

inline Mat planes_of(const PlainImage& in) {
    Mat planes(in.w, in.h, in.channels);
    for (int i = 0; i < in.w * in.h * in.channels; ++i) planes[i] = in.at(i % in.w, i / in.w % in.h, i / in.w / in.h);
    return planes;
}

// Runs the same seeded trials on each tier that has pixel kernels of its own.
template <typename Trial>
void on_each_pixel_tier(int trials, Trial trial) {
    const std::vector<std::string> tiers = cpu::available_tiers();
    for (const std::string& tier : tiers) {
        if (tier != tiers.front() && tier != "avx2" && tier != tiers.back()) continue;
        cpu::set_tier_cap(tier);
        for (int seed = 0; seed < trials && !testing::Test::HasFailure(); ++seed) {
            SCOPED_TRACE(format("seed {} on {}", seed, tier));
            Random random(seed);
            trial(random);
        }
    }
    cpu::set_tier_cap("");
}

// Gives `write` a target that holds `before` with gaps, and checks every byte in it and around it afterwards.
template <typename Write>
void expect_written(const PlainImage& before, const PlainImage& want, int gap, Write write) {
    const auto fenced = [&](const PlainImage& image) {
        const std::vector<unsigned char> inner = image.spaced(gap);
        std::vector<unsigned char> bytes(inner.size() + 256, 77);
        std::copy(inner.begin(), inner.end(), bytes.begin() + 128);
        return bytes;
    };
    std::vector<unsigned char> target = fenced(before);
    write(target.data() + 128, want.w * want.channels + gap);
    EXPECT_TRUE(target == fenced(want)) << want.w << " by " << want.h << " by " << want.channels;
}
template <typename Write>
void expect_written(const PlainImage& want, int gap, Write write) {
    expect_written({want.w, want.h, want.channels}, want, gap, write);
}

// What `call` logs as an error.
template <typename Call>
std::string logged_by(Call call) {
    static std::string message;
    message.clear();
    set_log_handler([](LogLevel /*level*/, const char* text) { message = text; });
    call();
    return message;
}

}  // namespace dunnock::test
