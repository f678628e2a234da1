// Reads a handwritten digit from a picture, with the small CNN that train_digits.py makes.
#include <dunnock/net.h>
#include <stb_image.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <string>
#include <vector>

namespace {

constexpr int side = 16;  // of the model's input

struct Point {
    int x, y;
};

// The pixels that stand out from the border, whether darker, lighter or more opaque.
std::vector<Point> find_ink(const unsigned char* gray_alpha, int width, int height) {
    const auto alpha = [&](int i) -> int { return gray_alpha[2L * i + 1]; };
    const auto gray = [&](int i) { return gray_alpha[2L * i] * alpha(i) / 255; };
    const auto border_median = [&](const auto& plane) {
        std::vector<int> border;
        for (int x = 0; x < width; ++x) border.insert(border.end(), {plane(x), plane((height - 1) * width + x)});
        for (int y = 0; y < height; ++y) border.insert(border.end(), {plane(y * width), plane((y + 1) * width - 1)});
        std::sort(border.begin(), border.end());
        return border[border.size() / 2];
    };
    const int paper_gray = border_median(gray), paper_alpha = border_median(alpha);
    const auto contrast = [&](int i) {
        return std::max(std::abs(gray(i) - paper_gray), std::abs(alpha(i) - paper_alpha));
    };

    int strongest = 0;
    for (int i = 0; i < width * height; ++i) strongest = std::max(strongest, contrast(i));
    std::vector<Point> ink;
    for (int i = 0; i < width * height; ++i) {
        if (2 * contrast(i) > strongest) ink.push_back({i % width, i / width});
    }
    return ink;
}

// Scales the ink's bounding box to the model's input. A cell with any ink is 1, so thin strokes survive.
dunnock::Mat fit_to_grid(const std::vector<Point>& ink) {
    const auto [left, right] = std::minmax_element(ink.begin(), ink.end(), [](Point a, Point b) { return a.x < b.x; });
    const int width = right->x - left->x + 1, height = ink.back().y - ink.front().y + 1;
    // The first and last cells that show a pixel, along an axis of `extent` pixels.
    const auto cells_of = [&](int pixel, int extent) {
        const int cells = std::max(1, extent * side / std::max(width, height)), margin = (side - cells) / 2;
        const int last = ((pixel + 1) * cells - 1) / extent, first = (pixel * cells + extent - 1) / extent;
        return std::pair{margin + std::min(first, last), margin + last};
    };

    dunnock::Mat grid(side, side, 1);
    grid.fill(0.0F);
    for (const Point& point : ink) {
        const auto [x0, x1] = cells_of(point.x - left->x, width);
        const auto [y0, y1] = cells_of(point.y - ink.front().y, height);
        for (int y = y0; y <= y1; ++y) std::fill(grid.row(y) + x0, grid.row(y) + x1 + 1, 1.0F);
    }
    return grid;
}

}  // namespace

int main(int argc, char** argv) {
    const char* path = argc > 1 ? argv[1] : MODEL_FOLDER "/sample.png";
    if (argc > 2 || path[0] == '-') {
        std::fputs("usage: classify [PICTURE]\nOne upright digit on a plain background, as PNG, JPEG or BMP.\n",
                   stderr);
        return 2;
    }
    int width = 0, height = 0;
    const std::unique_ptr<unsigned char, void (*)(void*)> pixels(stbi_load(path, &width, &height, nullptr, 2),
                                                                 stbi_image_free);
    const auto ink = pixels ? find_ink(pixels.get(), width, height) : std::vector<Point>();
    if (ink.empty()) {
        std::fprintf(stderr, "%s: %s\n", path, pixels ? "the picture is blank" : stbi_failure_reason());
        return 1;
    }

    // A call that fails returns non-zero, and has already logged why.
    dunnock::Net net;
    if (net.load_param(MODEL_FOLDER "/digits.param") || net.load_model(MODEL_FOLDER "/digits.bin")) return 1;
    dunnock::Extractor extractor = net.create_extractor();
    dunnock::Mat probabilities;
    if (extractor.input("image", fit_to_grid(ink)) || extractor.extract("probabilities", probabilities)) return 1;

    std::vector<std::pair<float, std::string>> ranking(probabilities.w);
    std::ifstream labels(MODEL_FOLDER "/labels.txt");
    for (int i = 0; i < probabilities.w; ++i) {
        ranking[i].first = probabilities[i];
        labels >> ranking[i].second;
    }
    std::sort(ranking.rbegin(), ranking.rend());
    for (int i = 0; i < 3; ++i) std::printf("%-6s%6.1f%%\n", ranking[i].second.c_str(), 100 * ranking[i].first);
}
