#include "layer/cpu/kernels/gemm.h"

namespace dunnock::cpu::DUNNOCK_TIER {
namespace {

using Register = long long __attribute__((vector_size(lanes * 4)));

// Each lane gains the exact dot product of four unsigned input bytes and its four signed weights.
struct Int8Format {
    using Input = std::uint8_t;
    using Sum = Ints;  // additions wrap, so only the final sum need fit
    static constexpr int step_bytes = panel_width * 4, span = 1;
    static constexpr bool quantizes = true;

    DUNNOCK_INLINE static Sum start(const Gemm& g, int column, bool /*whole*/) { return read<Ints>(g.start + column); }
    DUNNOCK_INLINE static Vec result(Sum sum, Sum /*next*/) { return to_floats(sum); }

#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)
    using Weight = Words;
    static constexpr int registers_per_weight = 1, spare_registers = 1;

    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) { return read<Words>(from); }
    DUNNOCK_INLINE static Words factor(const Input* from) { return Words{} + read<std::uint32_t>(from); }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Words factor, Weight weight) {
        const auto a = reinterpret_cast<Register>(factor), b = reinterpret_cast<Register>(weight);
#if defined(__AVX512VNNI__)
        return reinterpret_cast<Ints>(_mm512_dpbusd_epi32(reinterpret_cast<Register>(sum), a, b));
#else
        return reinterpret_cast<Ints>(_mm256_dpbusd_avx_epi32(reinterpret_cast<Register>(sum), a, b));
#endif
    }
#else
    // The even and the odd bytes, widened to 16 bits. The multiply that takes bytes would saturate.
    using Shorts = std::int16_t __attribute__((vector_size(lanes * 4)));
    using UnsignedShorts = std::uint16_t __attribute__((vector_size(lanes * 4)));
    struct Weight {
        Shorts even, odd;
    };
    static constexpr int registers_per_weight = 2, spare_registers = 4;

    DUNNOCK_INLINE static Weight weight(const std::byte* from, int /*vector*/) {
        return {reinterpret_cast<Shorts>(read<UnsignedShorts>(from) << 8) >> 8, read<Shorts>(from) >> 8};
    }
    DUNNOCK_INLINE static Weight factor(const Input* from) {
        const auto bytes = reinterpret_cast<UnsignedShorts>(Words{} + read<std::uint32_t>(from));
        return {reinterpret_cast<Shorts>(bytes & 0xff), reinterpret_cast<Shorts>(bytes >> 8)};
    }
    DUNNOCK_INLINE static Words pair_products(Shorts a, Shorts b) {
#if defined(__SSE2__)

        return reinterpret_cast<Words>(
            DUNNOCK_X86(madd_epi16)(reinterpret_cast<Register>(a), reinterpret_cast<Register>(b)));
#else
        const auto products = reinterpret_cast<Words>(a * b);  // each fits 16 bits
        return reinterpret_cast<Words>((reinterpret_cast<Ints>(products << 16) >> 16) +
                                       (reinterpret_cast<Ints>(products) >> 16));
#endif
    }
    DUNNOCK_INLINE static Sum add_product(Sum sum, Weight factor, Weight weight) {
        const Words products = pair_products(factor.even, weight.even) + pair_products(factor.odd, weight.odd);
        return reinterpret_cast<Ints>(reinterpret_cast<Words>(sum) + products);
    }
#endif
};

}  // namespace

void add_gemm_int8(Kernels& kernels) {
    kernels.gemm_int8 = [](const Gemm& g) { gemm<Int8Format>(g, g.columns); };
}

}  // namespace dunnock::cpu::DUNNOCK_TIER
