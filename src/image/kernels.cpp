#include "image/kernels.h"

#include "layer/cpu/kernels.h"
#include "layer/cpu/tiers.h"

// clang-format off
namespace dunnock::cpu::portable { image::Kernels pixel_kernels(); }
namespace dunnock::cpu::avx2 { image::Kernels pixel_kernels(); }
namespace dunnock::cpu::avx512 { void add_floats(image::Kernels& kernels); }
// clang-format on

const dunnock::image::Kernels& dunnock::image::kernels() {
#if defined(__x86_64__)
    const int lanes = cpu::best_kernels().lanes;
    if (lanes == 16) {
        static const Kernels avx512 = [] {
            Kernels table = cpu::avx2::pixel_kernels();
            cpu::avx512::add_floats(table);
            return table;
        }();
        return avx512;
    }
    if (lanes == 8) {
        static const Kernels avx2 = cpu::avx2::pixel_kernels();
        return avx2;
    }
#endif
    static const Kernels portable = cpu::portable::pixel_kernels();
    return portable;
}
