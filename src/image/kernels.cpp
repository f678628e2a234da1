#include "image/kernels.h"

#include "layer/cpu/kernels.h"
#include "layer/cpu/tiers.h"

// clang-format off
namespace dunnock::cpu::portable { image::Kernels pixel_kernels(); }
namespace dunnock::cpu::avx2 { image::Kernels pixel_kernels(); }
// clang-format on

const dunnock::image::Kernels& dunnock::image::kernels() {
#if defined(__x86_64__)
    if (cpu::best_kernels().lanes >= 8) {
        static const Kernels avx2 = cpu::avx2::pixel_kernels();
        return avx2;
    }
#endif
    static const Kernels portable = cpu::portable::pixel_kernels();
    return portable;
}
