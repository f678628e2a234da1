#include "layer/cpu/kernels/epilogue.h"
#include "layer/cpu/kernels/interleave.h"

// A vector holds neighbouring pixels of one channel, so few outputs waste no lanes. Masks supply the padding, so the
// input is not copied. It needs AVX-512's masks and registers.
namespace dunnock::cpu::DUNNOCK_TIER {
#if defined(__AVX512F__)
namespace {

constexpr int most_vectors = 3;

// One panel's sums for a few vectors of pixels.
using Sums = Vec[panel_width][most_vectors];

// The lanes whose positions are from 0 up to `width`.
class Inside {
public:
    Inside() = default;
    DUNNOCK_INLINE Inside(Words positions, int width)
        : mask_(_mm512_cmplt_epu32_mask(reinterpret_cast<__m512i>(positions), _mm512_set1_epi32(width))) {}

    DUNNOCK_INLINE Vec load(std::uintptr_t address) const {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): pointer arithmetic may not leave its array
        return _mm512_maskz_loadu_ps(mask_, reinterpret_cast<const void*>(address));
    }

private:
    __mmask16 mask_;
};

// A few vectors of one output line. Rows of the kernel from `top` up to `bottom` meet the input.
struct Tile {
    int line, pixel, vectors;
    Index y;  // the input row under the kernel's first
    int top, bottom;
};

template <int Stride, int Outputs, int Vectors>
void multiply(const PlanarConv& c, const Tile& tile, const float* weights, Vec (*results)[most_vectors]) {
    constexpr Index vector_bytes = sizeof(Vec);
    Vec sums[Outputs][Vectors];
    DUNNOCK_UNROLL
    for (int i = 0; i < Outputs * Vectors; ++i) sums[i / Vectors][i % Vectors] = 0.0F;
    const Index tap_floats = Index{c.inputs} * panel_width, row_floats = tap_floats * c.wide.kernel;
    const Index plane_bytes = c.plane_pitch * 4, row_bytes = c.row_pitch * c.high.dilation * 4;
    const std::uintptr_t rows =
        reinterpret_cast<std::uintptr_t>(c.in) + tile.y * c.row_pitch * 4 + tile.top * row_bytes;
    weights += tile.top * row_floats;
    for (int tap = 0; tap < c.wide.kernel; ++tap, weights += tap_floats) {
        const int x = c.wide.first + tile.pixel * Stride + tap * c.wide.dilation;
        const Words positions = reinterpret_cast<Words>(lane_numbers()) + x;
        Inside inside[Vectors * Stride];
        DUNNOCK_UNROLL
        for (int i = 0; i < Vectors * Stride; ++i) inside[i] = {positions + i * lanes, c.wide.length};
        for (Index row = 0; row < tile.bottom - tile.top; ++row) {
            std::uintptr_t line = rows + row * row_bytes + Index{x} * 4;
            const float *w = weights + row * row_floats, *end = w + tap_floats;
            for (; w != end; w += panel_width, line += plane_bytes) {
                Vec pixels[Vectors];
                DUNNOCK_UNROLL
                for (int v = 0; v < Vectors; ++v) {
                    const auto part = [&](int i)
                                          DUNNOCK_INLINE_LAMBDA { return inside[i].load(line + i * vector_bytes); };
                    pixels[v] = Stride == 1 ? part(v) : shuffle<unzip_lane<0>>(part(2 * v), part(2 * v + 1));
                }
                DUNNOCK_UNROLL
                for (int i = 0; i < Outputs * Vectors; ++i)
                    sums[i / Vectors][i % Vectors] =
                        sums[i / Vectors][i % Vectors] + pixels[i % Vectors] * w[i / Vectors];
            }
        }
    }
    DUNNOCK_UNROLL
    for (int i = 0; i < Outputs * Vectors; ++i) results[i / Vectors][i % Vectors] = sums[i / Vectors][i % Vectors];
}

template <int Outputs>
auto multiplier(int stride, int vectors) {
    if (vectors == most_vectors) return stride == 1 ? multiply<1, Outputs, 3> : multiply<2, Outputs, 3>;
    return stride == 1 ? multiply<1, Outputs, 2> : multiply<2, Outputs, 2>;
}

constexpr int upper_lane(int lane) { return lane | lanes / 2; }

// Transposes one vector's sums into pixels, and finishes those. The first `Channels` of the sums exist.
template <int Channels>
void finish_pixels(const Sums& sums, int vector, const Epilogue& e, Index line, Index pixel, int pixels, Index channel,
                   Part part) {
    Vec v[Channels], tile[lanes][1];
    DUNNOCK_UNROLL
    for (int i = 0; i < Channels; ++i) v[i] = sums[i][vector];
    interleave(v);
    const Vec start = first_sum(e, channel, part);
    DUNNOCK_UNROLL
    for (int i = 0; i < lanes; ++i) {
        const Vec x = v[i * Channels / lanes];
        tile[i][0] = (Channels < lanes && i % 2 == 1 ? shuffle<upper_lane>(x, x) : x) + start;
    }
    finish<Stages::floats>(tile, e, line, pixel, channel, part, pixels);
}

void run_panel(const PlanarConv& c, const Tile& tile, int channel) {
    const float* weights = c.weights + Index{channel} * c.high.kernel * c.wide.kernel * c.inputs;
    const Part part(c.channels - channel);
    Sums sums;
    int done = 0;
    while (done < part.count) {
        const int left = part.count - done;
        (left > 4   ? multiplier<8>
         : left > 1 ? multiplier<4>
                    : multiplier<1>)(c.wide.stride, tile.vectors)(c, tile, weights + done, sums + done);
        done += left > 4 ? 8 : left > 1 ? 4 : 1;
    }
    for (; c.channels > 1 && done % 8 != 0; ++done) sums[done][0] = sums[done][1] = sums[done][2] = 0.0F;
    for (int v = 0, pixel = tile.pixel; v < tile.vectors; ++v, pixel += lanes) {
        const int left = c.wide.outputs - pixel;
        c.channels == 1 ? store_column(c.epilogue, tile.line, pixel, sums[0][v], Part(left))
                        : (done > 8 ? finish_pixels<16> : finish_pixels<8>)(sums, v, c.epilogue, tile.line, pixel, left,
                                                                            channel, part);
    }
}

// The rows that the next line will be the first to read, under this tile.
DUNNOCK_INLINE void fetch_below(const PlanarConv& c, const Tile& tile) {
    const Index last = tile.y + Index{c.high.kernel - 1} * c.high.dilation + c.high.stride;
    const Index x = c.wide.first + tile.pixel * c.wide.stride, count = tile.vectors * c.wide.stride;
    for (Index input = 0; input < c.inputs && last < c.high.length; ++input) {
        for (Index y = last - least(c.high.stride, c.high.kernel) + 1; y <= last; ++y) {
            for (Index i = 0; i < count; ++i)
                fetch<2>(c.in, (input * c.plane_pitch + y * c.row_pitch + x + i * lanes) * 4);
        }
    }
}

void planar_conv(const PlanarConv& c) {
    for (int line = 0; line < c.high.outputs; ++line) {
        Tile tile{line, 0, 0, c.high.first + Index{line} * c.high.stride, 0, c.high.kernel};
        while (tile.top < tile.bottom && tile.y + Index{tile.top} * c.high.dilation < 0) ++tile.top;
        while (tile.top < tile.bottom && tile.y + Index{tile.bottom - 1} * c.high.dilation >= c.high.length)
            --tile.bottom;
        for (int left = (c.wide.outputs + lanes - 1) / lanes; left > 0; left -= tile.vectors) {
            tile.vectors = left == 4 ? 2 : least(left, most_vectors);
            if (c.inputs > 1) fetch_below(c, tile);  // the processor foresees a single stream
            for (int channel = 0; channel < c.channels; channel += panel_width) run_panel(c, tile, channel);
            tile.pixel += tile.vectors * lanes;
        }
    }
}

}  // namespace

void add_planar_conv(Kernels& kernels) { kernels.planar_conv = planar_conv; }
#else
void add_planar_conv(Kernels& kernels) { kernels.planar_conv = nullptr; }
#endif

}  // namespace dunnock::cpu::DUNNOCK_TIER
