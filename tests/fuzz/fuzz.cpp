#include "fuzz.h"

#include <omp.h>

#include <bit>
#include <cstring>
#include <random>

#include "core/convert.h"
#include "core/shape.h"
#include "layer/cpu/tiers.h"
#include "mismatch.h"
#include "model/weight_stream.h"

namespace dunnock::fuzz {
namespace {

// A read of one word is taken to be of a tag.
class InventedWeights final : public DataReader {
public:
    explicit InventedWeights(std::uint32_t tag) : tag_(tag) {}

    std::size_t read(void* buffer, std::size_t size) const override {
        size = std::min(size, left_);
        left_ -= size;
        // As floats and as halves, these bytes are between 1/128 and 2.
        for (std::size_t i = 0; i < size; ++i) static_cast<std::uint8_t*>(buffer)[i] = 0x3C + (left_ + i / 4) % 4;
        if (size == sizeof tag_) std::memcpy(buffer, &tag_, size);
        return size;
    }
    std::uint64_t remaining() const override { return left_; }

private:
    std::uint32_t tag_;
    mutable std::size_t left_ = 1 << 18;
};

Extractor fed_extractor(Net& net, Backend backend, const std::vector<Mat>& inputs) {
    net.opt.backend = backend;
    Extractor extractor = net.create_extractor();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].dims > 0) extractor.input(net.input_indexes()[i], inputs[i]);
    }
    return extractor;
}

// The blobs that cost little: their shape is forecast, or their layer reads only such blobs and says how many results
// it has by running, as a detection head does. None when some shape is large.
std::vector<int> cheap_blobs(const Net& net, const Forecast& forecast) {
    constexpr std::size_t most_elements = 1 << 13;
    const auto is_large = [](const Mat& shape) { return shape.total() * shape.n > most_elements; };
    if (std::any_of(forecast.shapes.begin(), forecast.shapes.end(), is_large)) return {};
    const auto is_known = [&](int blob) { return forecast.shapes[blob].dims > 0; };
    std::vector<int> blobs;
    for (const Layer* layer : net.layers()) {
        if (layer->bottoms.empty() && layer->type == "Input") continue;
        const bool bounded = std::all_of(layer->bottoms.begin(), layer->bottoms.end(), is_known);
        std::copy_if(layer->tops.begin(), layer->tops.end(), std::back_inserter(blobs),
                     [&](int blob) { return bounded || is_known(blob); });
    }
    // The last first, so that a plan covers many layers.
    std::reverse(blobs.begin(), blobs.end());
    blobs.resize(std::min<std::size_t>(blobs.size(), 4));
    return blobs;
}

// The reference's value of every blob whose shape is known, when each is disturbed by far more than rounding would
// disturb it before the next layer reads it. None if a value is not modest.
std::vector<Mat> noisy_run(Extractor extractor, const Forecast& forecast, float sign) {
    constexpr float noise = 3e-6F, modest = 1000;
    std::minstd_rand random;
    std::vector<Mat> blobs(forecast.shapes.size());
    for (int blob = 0; blob < std::ssize(blobs); ++blob) {
        if (forecast.shapes[blob].dims == 0) continue;
        if (extractor.extract(blob, blobs[blob], 1) != 0) return {};
        if (blobs[blob].type == DataType::float32) {
            float largest = 1;
            for (const float value : elements(blobs[blob])) {
                if (!(std::abs(value) <= modest)) return {};
                largest = std::max(largest, std::abs(value));
            }
            std::uniform_real_distribution<float> size(0.5F, 1);
            for (float& value : elements(blobs[blob])) {
                if (std::fpclassify(value) == FP_SUBNORMAL) value = 0;  // as on the cpu back end
                value += (random() % 2 == 0 ? sign : -sign) * size(random) * noise * largest;
            }
        }
        extractor.input(blob, blobs[blob]);
    }
    return blobs;
}

// Back ends may rightly differ where a result hangs on rounding (a tie, a pole, a cancellation), or on a NaN.
bool is_stable(const Extractor& reference, const Forecast& forecast, int blob, const Mat& result, float tolerance) {
    for (const float sign : {0.0F, 1.0F, -1.0F}) {
        const std::vector<Mat> blobs = noisy_run(reference, forecast, sign);
        if (blobs.empty() || !mismatch(blobs[blob], result, tolerance).empty()) return false;
    }
    return true;
}

// The int8 code of a NaN is 0 on one back end and -127 on the other.
bool may_have_quantized_nan(Extractor reference, Extractor cpu, const Forecast& forecast) {
    for (int blob = 0; blob < std::ssize(forecast.shapes); ++blob) {
        Mat plain, fast;
        if (forecast.shapes[blob].type != DataType::int8) continue;
        if (reference.extract(blob, plain) != 0 || cpu.extract(blob, fast) != 0) return true;
        for (std::size_t i = 0; i < elements(plain).size(); ++i) {
            if (plain[i] == 0 && fast[i] == -127) return true;
        }
    }
    return false;
}

}  // namespace

void fill_plausibly(Mat& mat, unsigned seed) {
    std::minstd_rand random(seed);
    const float unit = mat.type == DataType::int8 || mat.type == DataType::int32 ? 1 : 0.125F;
    for (std::ptrdiff_t i = 0; i < std::ssize(elements(mat)); ++i) {
        store_element(mat.data, mat.type, i, unit * (static_cast<float>(random() % 40) - 12));
    }
}

void load_weights_and_run(Net& net, std::vector<Mat> inputs, unsigned seed) {
    std::mt19937 choose(seed);
    net.opt.backend = Backend::reference;
    net.opt.num_threads = 1;
    static const std::vector<std::string> tiers = cpu::available_tiers();
    cpu::set_tier_cap(tiers[choose() % tiers.size()]);
    omp_set_max_active_levels(0);
    // Any other tag starts a codebook. This one also serves as a scale, which int8 layers store as one word.
    constexpr std::array<std::uint32_t, 3> tags{WeightStream::float32_tag, WeightStream::float16_tag,
                                                std::bit_cast<std::uint32_t>(9.7F)};
    const std::uint32_t floats = tags[choose() % tags.size()];
    if (net.load_model(InventedWeights(floats)) != 0 && net.load_model(InventedWeights(WeightStream::int8_tag)) != 0)
        return;
    while (inputs.size() < std::min<std::size_t>(net.input_indexes().size(), 8)) {
        fill_plausibly(inputs.emplace_back(8, 6, 3), seed);
    }

    const Extractor untouched = fed_extractor(net, Backend::reference, inputs);
    // The work is planned for several threads, but OpenMP grants one, which takes every share.
    net.opt.num_threads = static_cast<int>(1 + choose() % 3);
    Extractor reference = untouched, cpu = fed_extractor(net, Backend::cpu, inputs);
    Forecast forecast;
    if (reference.forecast(forecast) != 0) return;
    for (const int blob : cheap_blobs(net, forecast)) {
        Mat plain, fast;
        const Status plain_status = reference.extract(blob, plain), fast_status = cpu.extract(blob, fast);
        const Mat& shape = forecast.shapes[blob];
        if (plain_status != 0 || shape.dims == 0) continue;
        insist(fast_status == 0, "only the reference back end runs this:", fast_status.message());
        for (const Mat& result : {plain, fast}) {
            insist(Shape::of(result) == Shape::of(shape) && result.n == shape.n,
                   "a result is not of its forecast shape");
        }
        constexpr float tolerance = 0.01F;
        const std::string difference = mismatch(fast, plain, tolerance);
        insist(difference.empty() || !is_stable(untouched, forecast, blob, plain, tolerance / 10) ||
                   may_have_quantized_nan(reference, cpu, forecast),
               "the cpu back end's result", format("for blob {} {}", blob, difference));
    }
}

}  // namespace dunnock::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const bool verbose = std::getenv("DUNNOCK_FUZZ_VERBOSE") != nullptr;
    if (!verbose) dunnock::set_log_handler([](dunnock::LogLevel /*level*/, const char* /*message*/) {});
    dunnock::fuzz::try_input({reinterpret_cast<const char*>(data), size});
    return 0;
}
