#include "layer/cpu/kernels/interleave.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

// A transpose between Count rows of `length` and one dense run of their columns, as in a channel shuffle.
template <bool Interleaves, int Count>
void thin_transpose(const CopyBox& box, const float* source, float* target) {
    const Index length = box.extent[Interleaves ? 1 : 2], pitch = Interleaves ? box.source[2] : box.target[1];
    for (Index outer = 0; outer < box.extent[0]; ++outer) {
        const float* from = source + outer * box.source[0];
        float* to = target + outer * box.target[0];
        along(length, [&](Index i, auto part) DUNNOCK_INLINE_LAMBDA {
            Vec v[Count];
            const auto dense_part = [&](int k) { return Part(Index{part.count} * Count - k * lanes); };
            DUNNOCK_UNROLL
            for (int k = 0; k < Count; ++k) {
                v[k] =
                    Interleaves ? load(from + k * pitch + i, part) : load(from + i * Count + k * lanes, dense_part(k));
            }
            regroup<Interleaves>(v);
            DUNNOCK_UNROLL
            for (int k = 0; k < Count; ++k) {
                Interleaves ? store(to + i * Count + k * lanes, v[k], dense_part(k))
                            : store(to + k * pitch + i, v[k], part);
            }
        });
    }
}

// Column k of the target comes from `start_of(k)`.
template <typename StartOf>
DUNNOCK_INLINE void transpose_tile(StartOf start_of, float* to, Index to_pitch, Part height, Part width) {
    Vec v[lanes];
    DUNNOCK_UNROLL
    for (int k = 0; k < lanes; ++k) v[k] = k < width.count ? load(start_of(k), height) : 0.0F;
    interleave(v);
    DUNNOCK_UNROLL
    for (int k = 0; k < lanes; ++k) {
        if (k < height.count) store(to + k * to_pitch, v[k], width);
    }
}

constexpr Index band = 64;  // columns at a time, so that the source's lines are used up while in cache

void transpose(const CopyBox& box, const float* source, float* target) {
    const Index rows = box.extent[1], columns = box.extent[2], from_pitch = box.source[2], to_pitch = box.target[1];
    for (Index outer = 0; outer < box.extent[0]; ++outer) {
        for (Index first = 0; first < columns; first += band) {
            for (Index row = 0; row < rows; row += lanes) {
                for (Index column = first; column < least(columns, first + band); column += lanes) {
                    const float* from = source + outer * box.source[0] + column * from_pitch + row;
                    transpose_tile([&](int k) { return from + k * from_pitch; },
                                   target + outer * box.target[0] + row * to_pitch + column, to_pitch, Part(rows - row),
                                   Part(columns - column));
                }
            }
        }
    }
}

// For short rows of the target that the outer axis continues, so that a vector can hold several.
void joined_transpose(const CopyBox box, const float* source, float* target) {
    const Index length = box.extent[2], joined = lanes / length, most = band / lanes * joined;
    Index starts[lanes] = {};
    for (Index k = 0; k < joined * length; ++k)
        starts[k] = k < length ? k * box.source[2] : starts[k - length] + box.source[0];
    for (Index first = 0; first < box.extent[0]; first += most) {
        for (Index row = 0; row < box.extent[1]; row += lanes) {
            for (Index outer = first; outer < least<Index>(box.extent[0], first + most); outer += joined) {
                const float* from = source + outer * box.source[0] + row;
                transpose_tile([&](int k) { return from + starts[k]; }, target + row * box.target[1] + outer * length,
                               box.target[1], Part(box.extent[1] - row),
                               Part(least(joined, box.extent[0] - outer) * length));
            }
        }
    }
}

template <typename Element, typename CopyRow>
DUNNOCK_INLINE void for_each_row(const CopyBox box, const Element* source, Element* target, CopyRow copy_row) {
    for (Index outer = 0; outer < box.extent[0]; ++outer) {
        for (Index row = 0; row < box.extent[1]; ++row) {
            copy_row(source + outer * box.source[0] + row * box.source[1],
                     target + outer * box.target[0] + row * box.target[1]);
        }
    }
}

template <typename Element>
void copy_elements(CopyBox box, const void* source, void* target) {
    if (box.extent[2] <= 4 && box.extent[1] > box.extent[2]) {  // the inner loop should be the longer one
        box = {{box.extent[0], box.extent[2], box.extent[1]},
               {box.source[0], box.source[2], box.source[1]},
               {box.target[0], box.target[2], box.target[1]}};
    }
    const Index length = box.extent[2], from_step = box.source[2], to_step = box.target[2];
    for_each_row(box, static_cast<const Element*>(source), static_cast<Element*>(target),
                 [&](const Element* from, Element* to) {
                     if (from_step == 1 && to_step == 1) {
                         std::memcpy(to, from, length * sizeof(Element));
                     } else {
                         for (Index i = 0; i < length; ++i)
                             write(to + i * to_step, read<Element>(from + i * from_step));
                     }
                 });
}

constexpr int reversed_lane(int lane) { return lanes - 1 - lane; }

// Rows of Half to 2 * Half elements, as two moves that may overlap. A part of a vector costs more.
template <int Half>
void copy_short_rows(const CopyBox& box, const float* source, float* target) {
    const Index second = box.extent[2] - Half;
    for_each_row(box, source, target, [&](const float* from, float* to) {
        std::memcpy(to, from, Half * sizeof(float));
        std::memcpy(to + second, from + second, Half * sizeof(float));
    });
}

void copy_words(const CopyBox& box, const float* source, float* target) {
    const Index length = box.extent[2];
    if (const Index step = box.source[2]; length == 2 && step >= -1 && step <= 1) {
        return for_each_row(box, source, target, [&](const float* from, float* to) {
            write(to, read<std::uint32_t>(from)), write(to + 1, read<std::uint32_t>(from + step));
        });
    }
    if (box.source[2] == 1 && length < 16) {
        return (length < 4    ? copy_short_rows<2>
                : length <= 8 ? copy_short_rows<4>
                              : copy_short_rows<8>)(box, source, target);
    }
    if (box.source[2] == 1 && length < 1024) {
        return for_each_row(box, source, target, [&](const float* from, float* to) {
            along(length, [&](Index i, auto part) { store(to + i, load(from + i, part), part); });
        });
    }
    if (box.source[2] == 0) {
        return for_each_row(box, source, target, [&](const float* from, float* to) {
            const Vec x = from_bits(Words{} + read<std::uint32_t>(from));
            along(length, [&](Index i, auto part) { store(to + i, x, part); });
        });
    }
    if (box.source[2] != 1 && box.source[1] == 1 && box.extent[1] > 1) {
        if (box.target[1] == length && length <= 4) {
            return (length == 2   ? thin_transpose<true, 2>
                    : length == 3 ? thin_transpose<true, 3>
                                  : thin_transpose<true, 4>)(box, source, target);
        }
        if (const int rows = box.extent[1]; box.source[2] == rows && rows <= 4) {
            return (rows == 2   ? thin_transpose<false, 2>
                    : rows == 3 ? thin_transpose<false, 3>
                                : thin_transpose<false, 4>)(box, source, target);
        }
        if (box.target[0] == length && length <= lanes && length * box.extent[0] * box.extent[1] >= Index{4} * lanes)
            return joined_transpose(box, source, target);
        if (box.extent[1] * length >= 4 * lanes) return transpose(box, source, target);
    }
    if (box.source[2] == -1 && length >= lanes) {
        return for_each_row(box, source, target, [&](const float* from, float* to) {
            Index i = 0;
            for (; i + lanes <= length; i += lanes)
                store(to + i, shuffle<reversed_lane>(load(from - i - (lanes - 1)), 0.0F));
            for (; i < length; ++i) write(to + i, read<std::uint32_t>(from - i));
        });
    }
    copy_elements<std::uint32_t>(box, source, target);
}

void copy(int element_size, const CopyBox& box, const void* source, void* target) {
    if (element_size == 1) return copy_elements<std::uint8_t>(box, source, target);
    if (element_size == 2) return copy_elements<std::uint16_t>(box, source, target);
    if (box.target[2] != 1 || box.extent[2] == 1) return copy_elements<std::uint32_t>(box, source, target);
    copy_words(box, static_cast<const float*>(source), static_cast<float*>(target));
}

}  // namespace

void add_copy(Kernels& kernels) {
    kernels.copy = copy;
    kernels.count_up = [](int* out, Index count, Index first, Index step) {
        Words values = static_cast<std::uint32_t>(first) +
                       reinterpret_cast<Words>(lane_numbers()) * static_cast<std::uint32_t>(step);
        along(count, [&](Index i, auto part) {
            store(reinterpret_cast<float*>(out + i), from_bits(values), part);
            values += static_cast<std::uint32_t>(step) * lanes;
        });
    };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
