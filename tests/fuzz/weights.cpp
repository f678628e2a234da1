// The first byte picks a layer and a kind of source, and the rest is its weights.
#include <array>
#include <string>

#include "fuzz.h"

namespace dunnock::fuzz {
namespace {

constexpr std::array layers{
    "InnerProduct l 1 1 x y 0=2 1=1 2=6",
    "InnerProduct l 1 1 x y 0=17 2=51 8=2",
    "Convolution1D l 1 1 x y 0=3 1=3 4=1 5=1 6=9",
    "ConvolutionDepthWise l 1 1 x y 0=2 1=1 6=2 7=1 8=101",
    "Deconvolution l 1 1 x y 0=1 1=3 3=2 6=9",
    "Gemm l 1 1 x y 3=1 5=1 6=1 8=2 9=3 10=4",
    "Gemm l 1 1 x y 3=1 5=1 8=2 9=3 18=610",
    "LSTM l 1 1 x y 0=1 1=12 8=2",
    "MultiHeadAttention l 1 1 x y 0=3 2=9",
    "Embed l 1 1 x y 0=2 1=3 3=6 18=2",
    "MemoryData l 0 1 y 0=5 21=0",
    "BatchNorm l 1 1 x y 0=1",
};

// Hides the size and lends nothing.
class Stream final : public DataReader {
public:
    explicit Stream(const DataReader& source) : source_(source) {}
    std::size_t read(void* buffer, std::size_t size) const override { return source_.read(buffer, size); }

private:
    const DataReader& source_;
};

}  // namespace

void try_input(std::string_view input) {
    if (input.empty()) return;
    const auto* cursor = reinterpret_cast<const unsigned char*>(input.data());
    const unsigned choice = *cursor++;
    const DataReaderFromMemory memory(cursor, input.size() - 1);
    const std::string graph = std::string("7767517 2 2\nInput in 0 1 x\n") + layers[choice / 2 % layers.size()];
    Net net;
    net.opt.num_threads = 1;
    const Status status = net.load_param_mem(graph.c_str());
    insist(status == 0, "a fixed graph does not load:", status.message());
    if ((choice % 2 == 0 ? net.load_model(memory) : net.load_model(Stream(memory))) != 0) return;

    Mat x(3, 1), y;
    fill_plausibly(x, choice);
    for (const Backend backend : {Backend::reference, Backend::cpu}) {
        net.opt.backend = backend;
        Extractor extractor = net.create_extractor();
        extractor.input("x", x);
        extractor.extract("y", y);
    }
}

}  // namespace dunnock::fuzz
