#include "inspect/tiles.h"

#include "common/console.h"
#include "core/convert.h"
#include "core/shape.h"

namespace dunnock::tools {
namespace {

// Mirrors a place that lies past either end.
int reflected(int place, int length) {
    if (length == 1) return 0;
    const int folded = std::abs(place) % (2 * length - 2);
    return folded < length ? folded : 2 * length - 2 - folded;
}

Picture cut_out(const Picture& picture, const TileSpan& across, const TileSpan& down) {
    Picture tile(across.length, down.length, picture.channels);
    std::vector<int> columns;
    for (int x = 0; x < tile.w; ++x) columns.push_back(reflected(across.start + x, picture.w));
    for (int y = 0; y < tile.h; ++y) {
        const int row = reflected(down.start + y, picture.h);
        for (int x = 0; x < tile.w; ++x) std::copy_n(picture.at(columns[x], row), tile.channels, tile.at(x, y));
    }
    return tile;
}

// Calls `paste` with the result's width and height, each tile's result, and its spans.
template <typename Paste>
void run_tiles(const TiledRun& run, const Picture& picture, Preprocess settled, bool fill, Paste paste) {
    const std::vector<TileSpan> columns = run.geometry.cut(0, picture.w, run.tile, run.overlap, fill),
                                rows = run.geometry.cut(1, picture.h, run.tile, run.overlap, fill);
    const std::int64_t count = std::ssize(columns) * std::ssize(rows);
    if (count > 1 && !run.geometry.global_layer.empty()) {
        warn(format("layer {} sums over the whole picture, so tiles give a slightly different result",
                    run.geometry.global_layer));
    }
    settled.w = columns[0].length, settled.h = rows[0].length;
    if (const std::size_t gibibytes = run.geometry.bytes_for(settled.w, settled.h) >> 30; gibibytes >= 4) {
        warn(format("this may take {} GiB of memory; --tile 256 takes far less", gibibytes));
    }
    Progress progress("tiles", count);
    for (const TileSpan& down : rows) {
        for (const TileSpan& across : columns) {
            Mat result;
            const Mat tensor = to_tensor(cut_out(picture, across, down), settled);
            check(bench::fed_extractor(run.net, {{run.input, tensor}}).extract(run.output, result));
            paste(columns.back().first + columns.back().count, rows.back().first + rows.back().count, result, across,
                  down);
            progress.advance();
        }
    }
}

// For a model that sees no alpha: the input's, scaled to fit.
Picture with_alpha_of(const Picture& colours, const Picture& rgba) {
    Picture result = rgba.resized(colours.w, colours.h);
    for (int y = 0; y < result.h; ++y) {
        for (int x = 0; x < result.w; ++x) {
            for (int c = 0; c < 3; ++c) result.at(x, y)[c] = colours.at(x, y)[c];
        }
    }
    return result;
}

}  // namespace

Picture to_picture(const Mat& tensor, const Postprocess& postprocess) {
    const int channels = tensor.c;
    require((tensor.dims == 2 || tensor.dims == 3) && tensor.n == 1 && channels != 2 && channels <= 4,
            "an output of shape {} is not an image of 1, 3 or 4 channels; write it to a .npy", Shape::of(tensor));
    const Preprocess& input = postprocess.input;
    const bool like_input = std::ssize(input.mean) == channels;
    const bool undo = like_input && postprocess.range.empty();
    const std::vector<float> range = postprocess.range.empty() ? std::vector<float>{0, 1} : postprocess.range;
    std::vector<float> mean, norm;
    for (int c = 0; c < channels; ++c) {
        norm.push_back(undo ? 1 / input.norm[c] : 255 / (range[1] - range[0]));
        // The half is because to_pixels truncates.
        mean.push_back((undo ? -input.mean[c] / norm[c] : range[0]) - 0.5F / norm[c]);
    }
    Mat values = converted(tensor).reshape(tensor.w, tensor.h, channels).clone();
    if (values.empty()) throw std::bad_alloc();
    values.substract_mean_normalize(mean.data(), norm.data());
    Picture picture(tensor.w, tensor.h, channels);
    const int to = pixel_format(channels), from = like_input ? input.pixel : to;
    values.to_pixels(picture.at(0, 0), from == to ? to : from | to << Mat::PIXEL_CONVERT_SHIFT);
    return picture;
}

Mat TiledRun::tensor(const Picture& picture, const Preprocess& settled) const {
    Mat whole;
    const auto paste = [&](int w, int h, const Mat& part, const TileSpan& across, const TileSpan& down) {
        if (whole.empty()) whole = allocate(Shape{part.c, h, w}.as(part.type));
        for (int c = 0; c < part.c; ++c) {
            const Mat from = part.channel(c);
            Mat to = whole.channel(c);
            for (int y = 0; y < down.count; ++y) {
                std::copy_n(from.row(down.skip + y) + across.skip, across.count, to.row(down.first + y) + across.first);
            }
        }
    };
    run_tiles(*this, picture, settled, false, paste);
    return whole;
}

Picture TiledRun::picture(const Picture& picture, const Postprocess& postprocess, bool keep_alpha) const {
    Picture whole;
    const auto paste = [&](int w, int h, const Mat& result, const TileSpan& across, const TileSpan& down) {
        const Picture part = to_picture(result, postprocess);
        if (whole.pixels.empty()) whole = Picture(w, h, part.channels);
        for (int y = 0; y < down.count; ++y) {
            std::copy_n(part.at(across.skip, down.skip + y), across.count * part.channels,
                        whole.at(across.first, down.first + y));
        }
    };
    run_tiles(*this, picture, postprocess.input, true, paste);
    if (keep_alpha && picture.channels == 4 && whole.channels == 3) return with_alpha_of(whole, picture);
    return whole;
}

}  // namespace dunnock::tools
