// Reads a drawn 7 with the model in examples/digits, prints the CPU tier, and fails unless the answer is right.
#include <dunnock/dunnock.h>

#include <algorithm>
#include <cstdio>
#include <string>

#if defined(__cpp_exceptions) || defined(__cpp_rtti) || __cplusplus != 201703L || defined(_OPENMP)
#error "Dunnock changed the application's flags"
#endif

int main(int argc, char** argv) {
    if (argc != 2) return 2;
    const std::string folder = argv[1];

    dunnock::Net net;
    dunnock::set_log_handler([](dunnock::LogLevel /*level*/, const char* /*message*/) {});
    if (net.load_param("absent.param").message().find("cannot open") == std::string::npos) return 1;
    dunnock::set_log_handler(nullptr);
    if (net.load_param((folder + "/digits.param").c_str()) || net.load_model((folder + "/digits.bin").c_str()))
        return 1;

    dunnock::Mat image(16, 16, 1), probabilities;
    image.fill(0.0F);
    for (int y = 0; y < image.h; ++y) {
        const int end = 14 - y / 2;
        std::fill(image.row(y) + (y < 2 ? 2 : end - 2), image.row(y) + end, 1.0F);
    }
    dunnock::Extractor extractor = net.create_extractor();
    if (extractor.input("image", image) || extractor.extract("probabilities", probabilities)) return 1;
    std::printf("7 with %.0f%% on %s\n", 100.0 * probabilities.row(0)[7], dunnock::get_cpu_tier());
    return probabilities.row(0)[7] > 0.9F ? 0 : 1;
}
