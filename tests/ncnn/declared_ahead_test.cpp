// An app's own header declares ncnn's classes ahead, and its source then brings in the whole namespace.
namespace ncnn {
class Allocator;
class Blob;
class CpuSet;
class DataReader;
class Extractor;
class Layer;
class Mat;
class ModelBin;
class Mutex;
class Net;
class Option;
class ParamDict;
class UnlockedPoolAllocator;
class VulkanDevice;
}  // namespace ncnn

namespace app {
int negate(const ncnn::Net& net, const ncnn::Mat& in, ncnn::Mat& out);
}

#include <ncnn/benchmark.h>
#include <ncnn/cpu.h>
#include <ncnn/layer_type.h>
#include <ncnn/net.h>

#include "net.h"

#if !(NCNN_VULKAN && NCNN_STRING && NCNN_STDIO && NCNN_PIXEL && NCNN_INT8) || !defined(NCNN_VERSION_STRING)
#error "a macro of ncnn's is missing"
#endif

int app::negate(const ncnn::Net& net, const ncnn::Mat& in, ncnn::Mat& out) {
    using namespace ncnn;
    Extractor ex = net.create_extractor();
    auto ret = ex.input("x", in);
    ret |= ex.extract("y", out);
    return ret;
}

#include <gtest/gtest.h>

// Dunnock has these names too, and must not make them ambiguous.
namespace leak {
struct Status {};
struct Image {};
struct Precision {};
}  // namespace leak

TEST(NcnnNames, DunnocksOwnDoNotLeak) {
    using namespace leak;
    using namespace ncnn;
    static_assert(std::is_empty_v<Status> && std::is_empty_v<Image> && std::is_empty_v<Precision>);
    EXPECT_EQ(layer_to_index("Softmax"), LayerType::Softmax);
    EXPECT_EQ(LayerType::CustomBit, 256);
}

TEST(NcnnNames, ClassesCanBeDeclaredAhead) {
    ncnn::Net net;
    ASSERT_EQ(net.load_param_mem("7767517\n2 2\nInput i 0 1 x\nUnaryOp u 1 1 x y 0=1\n"), 0);
    ncnn::Mat in(1), out;
    in[0] = 2;
    ASSERT_EQ(app::negate(net, in, out), 0);
    EXPECT_EQ(out[0], -2);
}
