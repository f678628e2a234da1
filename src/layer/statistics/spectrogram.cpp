#include <cmath>
#include <complex>
#include <mutex>
#include <numbers>

#include "core/limits.h"
#include "layer/shape/border.h"
#include "layer/statistics/statistics.h"

namespace dunnock {
namespace {

using Complex = std::complex<double>;

// A Filter whose weights are computed a panel at a time, so that they are held only once.
FilterPtr make_filter(int outputs, int inputs, const std::function<double(int, int)>& weight) {
    auto filter = std::make_shared<Filter>(FilterShape{outputs, inputs}, DataType::float32);
    std::vector<float> rows;
    for (int panel = 0; panel < filter->panels(); ++panel) {
        rows.clear();
        for (int row = 0; row < filter->rows_in_panel(panel); ++row) {
            const int output = panel * Filter::panel_width + row;
            for (int input = 0; input < inputs; ++input) rows.push_back(static_cast<float>(weight(output, input)));
        }
        filter->set_panel(panel, rows.data());
    }
    return filter;
}

// Complex numbers lie along the last axis, as real and imaginary part.
Value conjugate(Builder& b, const Value& x) { return b.mul(x, b.constant(mat_of(std::array{1.0F, -1.0F}))); }

// What the short-time Fourier transform and its inverse share.
class Stft : public UnaryOperator {
protected:
    int size_ = 0, hop_ = 0;
    int margin_ = 0;              // samples on each side that centre the frames
    std::vector<double> window_;  // `size_` long
    double norm_ = 1;

    // The one-sided transform. It can be a million times the size of the layer's line, so it is made on first use.
    virtual FilterPtr make_transform() const = 0;
    Value transform(Builder& b, const Value& rows) const {
        const std::lock_guard lock(mutex_);
        if (!filter_) filter_ = make_transform();
        return b.linear(rows, {.filter = filter_, .scale = {}, .bias = {}});
    }

    int one_sided_bins() const { return size_ / 2 + 1; }
    // e^(-2 pi i bin k / size).
    Complex twiddle(int bin, int k) const { return roots_[bin * k % size_]; }
    // The same with real and imaginary parts interleaved along the bins.
    double twiddle_part(int cell, int k) const {
        return cell % 2 == 0 ? twiddle(cell / 2, k).real() : twiddle(cell / 2, k).imag();
    }

    void load_param(const ParamDict& params) override {
        enum class Window { ones, hann, hamming };
        enum class Norm { none, by_size, by_energy };
        constexpr double turn = 2 * std::numbers::pi;

        size_ = load_bounded(params, 0, "n_fft", 0, 1, limits::fft_size);
        hop_ = load_bounded(params, 2, "hoplen", size_ / 4, 1, limits::window);
        const int length = load_bounded(params, 3, "winlen", size_, 1, size_);
        const Window kind = load_choice(params, 4, "window_type", Window::ones, Window::hamming);
        margin_ = params.flag(5, true) ? size_ / 2 : 0;
        const Norm norm = load_choice(params, 7, "normalized", Norm::none, Norm::by_energy);

        const double level = kind == Window::ones ? 1 : kind == Window::hann ? 0.5 : 0.54;
        double energy = 0;
        window_.assign(size_, 0);
        for (int k = 0; k < length; ++k) {
            const double weight = level - (1 - level) * std::cos(turn * k / length);
            window_[(size_ - length) / 2 + k] = weight;
            energy += weight * weight;
        }
        norm_ = std::sqrt(norm == Norm::none ? 1 : norm == Norm::by_size ? size_ : energy);
        require(norm_ > 0, "its window is all zeros, so it cannot be normalized by its energy");
        roots_.resize(size_);
        for (int k = 0; k < size_; ++k) roots_[k] = std::polar(1.0, -turn * k / size_);
    }

private:
    std::vector<Complex> roots_;
    mutable std::mutex mutex_;
    mutable FilterPtr filter_;
};

class Spectrogram final : public Stft {
    enum class Output { complex, magnitude, power };

    Output output_ = Output::complex;
    Border border_ = Border::reflect;
    int bins_ = 0;

    void load_param(const ParamDict& params) override {
        Stft::load_param(params);
        output_ = load_choice(params, 1, "power", Output::complex, Output::power);
        border_ = static_cast<Border>(load_bounded(params, 6, "pad_type", 2, 0, 2));
        bins_ = params.flag(8, true) ? one_sided_bins() : size_;
    }

    FilterPtr make_transform() const override {
        return make_filter(2 * one_sided_bins(), size_,
                           [&](int cell, int k) { return twiddle_part(cell, k) * window_[k] / norm_; });
    }

    Shape infer(const Shape& in) const override {
        require(in.count() == in.w(), "it takes one row of samples, not {}", in);
        const int padded = padded_shape({in.w()}, {margin_}, {margin_}, border_)[0];
        require(padded >= size_, "{} samples are too few for one frame of {}", in.w(), size_);
        const Shape result{bins_, (padded - size_) / hop_ + 1};
        return output_ == Output::complex ? result.appending(2) : result;
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const int frames = Shape::of(out)[1];
#pragma omp parallel for num_threads(opt.num_threads)
        for (int cell = 0; cell < bins_ * frames; ++cell) {
            const int bin = cell / frames, start = cell % frames * hop_ - margin_;
            Complex sum = 0;
            for (int k = 0; k < size_; ++k) {
                const int source = border_source(border_, start + k, in.w);
                if (source >= 0) sum += elements(in)[source] * window_[k] / norm_ * twiddle(bin, k);
            }
            if (output_ == Output::complex) {
                static_cast<std::complex<float>*>(out.data)[cell] = static_cast<std::complex<float>>(sum);
            } else {
                elements(out)[cell] = static_cast<float>(output_ == Output::power ? std::norm(sum) : std::abs(sum));
            }
        }
    }

    Value lower(Builder& b, const Value& in) const override {
        const int frames = infer(in.shape())[1], mirrored = bins_ - one_sided_bins();
        const Value samples = b.reshape(in, {in[-1]});
        const Value padded = border_ == Border::constant ? b.pad(samples, 0, margin_, margin_)
                                                         : extend(b, samples, {margin_}, {margin_}, border_);
        Value x = transform(b, padded.windows(0, frames, hop_, size_));
        x = b.reshape(x, {frames, one_sided_bins(), 2});
        if (mirrored > 0) x = b.concat(std::array{x, conjugate(b, x.slice(1, mirrored, mirrored, -1))}, 1);
        if (output_ != Output::complex) x = b.reduce(x, graph::ReduceKind::sum_squares, 1U << 2).pick(2, 0);
        if (output_ == Output::magnitude) x = b.map(x, {Op::sqrt});
        return x.transpose(0, 1);
    }
};

class InverseSpectrogram final : public Stft {
    enum class Output { complex, real, imaginary };

    Output output_ = Output::complex;

    void load_param(const ParamDict& params) override {
        Stft::load_param(params);
        output_ = load_choice(params, 1, "returns", Output::complex, Output::imaginary);
    }

    FilterPtr make_transform() const override {
        return make_filter(size_, 2 * one_sided_bins(),
                           [&](int k, int cell) { return twiddle_part(cell, k) * window_[k] * norm_ / size_; });
    }

    Shape infer(const Shape& in) const override {
        require(in.rank() == 3 && in[2] == 2 && (in[0] == one_sided_bins() || in[0] == size_),
                "it takes [{},frames,2] or [{},frames,2], not {}", one_sided_bins(), size_, in);
        const Shape result{std::int64_t{in[1] - 1} * hop_ + size_ - std::int64_t{2} * margin_};
        return output_ == Output::complex ? result.appending(2) : result;
    }

    // One over the sum of the squared windows that land on each sample, or 1 where none does.
    Mat envelope(int frames, int length) const {
        Mat result = allocate({length});
        result.fill(0.0F);
        const std::span<float> sums = elements(result);
        for (std::int64_t frame = 0; frame < frames; ++frame) {
            for (int k = 0; k < size_; ++k) {
                const std::int64_t at = frame * hop_ + k - margin_;
                if (at >= 0 && at < length) sums[at] += static_cast<float>(window_[k] * window_[k]);
            }
        }
        for (float& sum : sums) sum = sum == 0 ? 1 : 1 / sum;
        return result;
    }

    Complex synthesize(const Mat& in, std::int64_t frame, int k) const {
        const auto* cells = static_cast<const std::complex<float>*>(in.data) + frame;
        Complex sum = 0;
        for (int bin = 0; bin < size_; ++bin) {
            const Complex x = cells[std::int64_t{bin < in.c ? bin : size_ - bin} * in.h];
            sum += (bin < in.c ? x : std::conj(x)) * std::conj(twiddle(bin, k));
        }
        return sum * (window_[k] * norm_ / size_);
    }

    void forward(const Mat& in, Mat& out, const Option& opt) const override {
        const int length = Shape::of(out)[0];
        const Mat weights = envelope(in.h, length);
#pragma omp parallel for num_threads(opt.num_threads)
        for (int sample = 0; sample < length; ++sample) {
            const std::int64_t at = std::int64_t{sample} + margin_;
            Complex sum = 0;
            for (auto frame = std::min<std::int64_t>(at / hop_, in.h - 1); frame >= 0 && at - frame * hop_ < size_;
                 --frame) {
                sum += synthesize(in, frame, static_cast<int>(at - frame * hop_));
            }
            const auto result = static_cast<std::complex<float>>(sum) * elements(weights)[sample];
            if (output_ == Output::complex) {
                static_cast<std::complex<float>*>(out.data)[sample] = result;
            } else {
                elements(out)[sample] = output_ == Output::real ? result.real() : result.imag();
            }
        }
    }

    // One-sided bins [T,F,2] to the real part of the signal: a product, then an overlap-add.
    Value synthesize(Builder& b, const Value& bins, const Value& envelope) const {
        const int count = bins[0], overlap = divide_up(size_, hop_);
        Value frames = transform(b, b.reshape(bins, {count, std::int64_t{2} * bins[1]}));
        frames = b.reshape(b.pad(frames, 1, 0, overlap * hop_ - size_), {count, overlap, hop_});
        // Hop t of the signal is the sum over r of hop r of frame t - r.
        const int hops = count + overlap - 1;
        const Value padded = b.pad(frames, 0, overlap - 1, overlap - 1);
        const Value terms = padded.windows(0, hops, 1, overlap).flip(1).diagonal(1, 2, overlap);
        const Value signal = b.reshape(b.reduce(terms, graph::ReduceKind::sum, 1U << 1), {std::int64_t{hops} * hop_});
        return b.mul(signal.slice(0, margin_, envelope[0]), envelope);
    }

    // With X the lower bins and M the conjugates of their mirror images, the real part of the signal is the one-sided
    // transform of X + M, and the imaginary part that of -i (X - M).
    Value lower(Builder& b, const Value& in) const override {
        const Value x = in.transpose(0, 1), lower_bins = x.slice(1, 0, one_sided_bins());
        const int mirrored = size_ - one_sided_bins();
        Value mirror = b.full({1}, 0);
        if (mirrored > 0) {
            mirror = x[1] == size_ ? conjugate(b, x.slice(1, size_ - 1, mirrored, -1)) : x.slice(1, 1, mirrored);
            mirror = b.pad(mirror, 1, 1, one_sided_bins() - 1 - mirrored);
        }
        const Value weights = b.constant(envelope(in[1], infer(in.shape())[0]));
        const auto real = [&] { return synthesize(b, b.add(lower_bins, mirror), weights); };
        const auto imaginary = [&] { return synthesize(b, conjugate(b, b.sub(lower_bins, mirror).flip(2)), weights); };
        if (output_ != Output::complex) return output_ == Output::real ? real() : imaginary();
        return b.concat(std::array{real().insert_axis(1), imaginary().insert_axis(1)}, 1);
    }
};

}  // namespace

void add_spectrogram_layers(Registry& registry) {
    registry.add<Spectrogram>("Spectrogram");
    registry.add<InverseSpectrogram>("InverseSpectrogram");
}

}  // namespace dunnock
