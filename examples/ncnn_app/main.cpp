// An app written for ncnn, with only its names. It reads a drawn 7 with the model in examples/digits, whose Softmax it
// replaces by a layer of its own, and fails unless the answer is right.
#include "benchmark.h"
#include "cpu.h"
#include "layer.h"
#include "net.h"

static int own_softmax_runs = 0;

class OwnSoftmax : public ncnn::Layer {
public:
    OwnSoftmax() { one_blob_only = true; }

    int forward(const ncnn::Mat& bottom_blob, ncnn::Mat& top_blob, const ncnn::Option& opt) const override {
        const int w = bottom_blob.w;
        top_blob.create(w, 4u, 1, opt.blob_allocator);
        if (top_blob.empty()) return -100;

        const float* scores = bottom_blob;
        const float highest = *std::max_element(scores, scores + w);
        float sum = 0;
        for (int i = 0; i < w; i++) sum += expf(scores[i] - highest);
#pragma omp parallel for num_threads(opt.num_threads)
        for (int i = 0; i < w; i++) top_blob[i] = expf(scores[i] - highest) / sum;
        own_softmax_runs++;
        return 0;
    }
};
DEFINE_LAYER_CREATOR(OwnSoftmax)

// White on black, as RGB bytes.
static std::vector<unsigned char> draw_seven(int side) {
    std::vector<unsigned char> pixels(side * side * 3);
    const int pen = side / 8, left = side / 6, right = side - left;
    for (int y = 0; y < side; y++) {
        const int end = right - y / 2, begin = y < pen ? left : end - pen;
        memset(&pixels[(y * side + begin) * 3], 255, (end - begin) * 3);
    }
    return pixels;
}

int main(int argc, char** argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: %s FOLDER\nThe folder holds digits.param and digits.bin.\n", argv[0]);
        return 2;
    }
    const std::string folder = argv[1];

    ncnn::UnlockedPoolAllocator blob_pool;
    ncnn::PoolAllocator workspace_pool;
    ncnn::Net net;
    net.opt = ncnn::Option();
    net.opt.num_threads = ncnn::get_big_cpu_count();
    net.opt.blob_allocator = &blob_pool;
    net.opt.workspace_allocator = &workspace_pool;
    net.opt.use_fp16_storage = true;
#if NCNN_VULKAN
    net.opt.use_vulkan_compute = ncnn::get_gpu_count() > 0;
#endif
    net.register_custom_layer("Softmax", OwnSoftmax_layer_creator);
    if (net.load_param((folder + "/digits.param").c_str())) return 1;
    if (net.load_model((folder + "/digits.bin").c_str())) return 1;

    const int side = 96;
    ncnn::Mat in =
        ncnn::Mat::from_pixels_resize(draw_seven(side).data(), ncnn::Mat::PIXEL_RGB2GRAY, side, side, 16, 16);
    const float norm[1] = {1 / 255.f};
    in.substract_mean_normalize(nullptr, norm);

    const double start = ncnn::get_current_time();
    ncnn::Extractor ex = net.create_extractor();
    ex.input("image", in);
    ncnn::Mat out;
    const int ret = ex.extract("probabilities", out);
    if (ret != 0) {
        NCNN_LOGE("extract returned %d", ret);
        return 1;
    }

    const float* probabilities = out;
    const int digit = static_cast<int>(std::max_element(probabilities, probabilities + out.w) - probabilities);
    printf("%d, with %.1f%%, in %.2f ms\n", digit, 100 * probabilities[digit], ncnn::get_current_time() - start);
    return digit == 7 && probabilities[digit] > 0.9f && own_softmax_runs == 1 ? 0 : 1;
}
