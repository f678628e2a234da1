#include "image/warp.h"

#include <algorithm>
#include <climits>
#include <cmath>
#include <complex>
#include <cstring>
#include <numbers>
#include <vector>

#include "dunnock/image.h"

namespace dunnock {
namespace image {
namespace {

constexpr int longest_warped_side = 1 << 20;  // so that a coordinate in 1024ths fits an int

// a * b + c in 1024ths, with halves rounded away from zero.
int fixed_point(float a, int b, float c) {
    const volatile float product = a * static_cast<float>(b);  // or some compilers would fuse it, and round otherwise
    const double value = std::clamp<double>((product + c) * 1024, -INT_MAX, INT_MAX);
    return static_cast<int>(value + std::copysign(0.5, value));
}

struct Span {
    int begin, end;

    Span operator&(Span other) const {
        const int first = std::max(begin, other.begin);
        return {first, std::max(first, std::min(end, other.end))};
    }
};

// One coordinate of the source along a row of the target. It never turns back.
struct Coordinate {
    int start;
    const std::vector<int>& steps;

    std::int64_t operator[](int x) const { return std::int64_t{start} + steps[x]; }

    // Where its whole part is from `low` to `high`.
    Span within(int low, int high) const {
        const bool rises = steps.back() >= 0;
        const auto crossing = [&](std::int64_t level) {
            const auto before = [&](int step) { return (std::int64_t{start} + step < level * 1024) == rises; };
            if (!before(steps.front())) return 0;
            if (before(steps.back())) return static_cast<int>(steps.size());
            return static_cast<int>(std::partition_point(steps.begin(), steps.end(), before) - steps.begin());
        };
        return {crossing(rises ? low : high + 1), crossing(rises ? high + 1 : low)};
    }
};

// For the edge of the source, where some taps are the border's.
void warp_pixel(const Source& source, std::int64_t x, std::int64_t y, const Byte* border, Byte* out) {
    const auto tap = [&](std::int64_t column, std::int64_t row) {
        const bool inside = column >= 0 && column < source.w && row >= 0 && row < source.h;
        return inside ? source.row(static_cast<Index>(row)) + column * source.channels : border;
    };
    const std::int64_t left = x >> 10, top = y >> 10;
    const Byte* taps[] = {tap(left, top), tap(left + 1, top), tap(left, top + 1), tap(left + 1, top + 1)};
    const int fx = static_cast<int>(x & 1023), fy = static_cast<int>(y & 1023);
    for (int c = 0; c < source.channels; ++c) {
        const int above = (taps[0][c] * (1024 - fx) + taps[1][c] * fx) >> 5;
        const int below = (taps[2][c] * (1024 - fx) + taps[3][c] * fx) >> 5;
        out[c] = static_cast<Byte>((above * (1024 - fy) + below * fy) >> 15);
    }
}

void write_matrix(float* tm, std::initializer_list<double> values) {
    require(tm != nullptr, "the matrix is null");
    std::transform(values.begin(), values.end(), tm, [](double value) { return static_cast<float>(value); });
}

}  // namespace

void warp(const Source& source, const Target& target, const float* matrix, int border, std::uint32_t colour) {
    require(matrix != nullptr, "the matrix is null");
    for (int i = 0; i < 6; ++i) require(std::isfinite(matrix[i]), "item {} of the matrix is {}", i, matrix[i]);
    require(std::max(source.w, source.h) <= longest_warped_side, "the source is {} by {}, but the limit is {} a side",
            source.w, source.h, longest_warped_side);
    const Index channels = source.channels;
    std::vector<int> dx(target.w), dy(target.w);
    std::vector<Byte> blank(target.row_bytes());
    for (int x = 0; x < target.w; ++x) {
        dx[x] = fixed_point(matrix[0], x, 0), dy[x] = fixed_point(matrix[3], x, 0);
        for (Index c = 0; c < channels; ++c) blank[x * channels + c] = static_cast<Byte>(colour >> 8 * c);
    }
    const Kernels& table = kernels();
    const int margin = border == BORDER_TRANSPARENT ? 0 : 1;
    const int last_in_reach = source.w - (RowTaps::reach(source.channels) + source.channels - 1) / source.channels;

    for (int row = 0; row < target.h; ++row) {
        const Coordinate x{fixed_point(matrix[1], row, matrix[2]), dx}, y{fixed_point(matrix[4], row, matrix[5]), dy};
        const Span sampled = x.within(-margin, source.w - 2 + margin) & y.within(-margin, source.h - 2 + margin);
        Span inner = x.within(0, last_in_reach) & y.within(0, source.h - 2);
        Byte* out = target.row(row);
        if (inner.end - inner.begin >= WarpRun::shortest) {
            table.warp(source.channels,
                       {source.data, static_cast<int>(source.stride), x.start, y.start, &dx[inner.begin],
                        &dy[inner.begin], inner.end - inner.begin},
                       out + inner.begin * channels);
        } else {
            inner = {sampled.end, sampled.end};
        }
        for (const Span edge : {Span{sampled.begin, inner.begin}, Span{inner.end, sampled.end}}) {
            for (int i = edge.begin; i < edge.end; ++i)
                warp_pixel(source, x[i], y[i], blank.data(), out + i * channels);
        }
        if (border == BORDER_TRANSPARENT) continue;
        std::memcpy(out, blank.data(), sampled.begin * channels);
        std::memcpy(out + sampled.end * channels, blank.data(), (target.w - sampled.end) * channels);
    }
}

}  // namespace image

void get_rotation_matrix(float angle, float scale, float dx, float dy, float* tm) {
    image::attempt("get_rotation_matrix", [&] {
        const double radians = angle * (std::numbers::pi / 180), a = scale * std::cos(radians),
                     b = scale * std::sin(radians);
        image::write_matrix(tm, {a, b, (1 - a) * dx - b * dy, -b, a, b * dx + (1 - a) * dy});
    });
}

void get_affine_transform(const float* points_from, const float* points_to, int num_point, float* tm) {
    image::attempt("get_affine_transform", [&] {
        image::write_matrix(tm, {NAN, NAN, NAN, NAN, NAN, NAN});
        require(points_from != nullptr && points_to != nullptr, "the points are null");
        require(num_point >= 2, "it needs at least 2 points, not {}", num_point);
        // A point is a complex number, and the transform is z * turn + shift.
        using Point = std::complex<double>;
        const auto point = [](const float* points, std::ptrdiff_t i) {
            return Point(points[2 * i], points[2 * i + 1]);
        };
        Point from_centre, to_centre, turn;
        for (int i = 0; i < num_point; ++i) from_centre += point(points_from, i), to_centre += point(points_to, i);
        from_centre /= num_point, to_centre /= num_point;
        double spread = 0;
        for (int i = 0; i < num_point; ++i) {
            const Point from = point(points_from, i) - from_centre;
            turn += std::conj(from) * (point(points_to, i) - to_centre);
            spread += std::norm(from);
        }
        require(spread > 0, "the {} points to map from are all the same", num_point);
        turn /= spread;
        const Point shift = to_centre - turn * from_centre;
        image::write_matrix(tm, {turn.real(), -turn.imag(), shift.real(), turn.imag(), turn.real(), shift.imag()});
    });
}

void invert_affine_transform(const float* tm, float* tm_inv) {
    image::attempt("invert_affine_transform", [&] {
        require(tm != nullptr, "the matrix is null");
        const double a = tm[0], b = tm[1], x = tm[2], c = tm[3], d = tm[4], y = tm[5], determinant = a * d - b * c;
        const double scale = determinant != 0 ? 1 / determinant : NAN;
        image::write_matrix(
            tm_inv, {d * scale, -b * scale, (b * y - d * x) * scale, -c * scale, a * scale, (c * x - a * y) * scale});
        require(determinant != 0, "the matrix has no inverse");
    });
}

}  // namespace dunnock
