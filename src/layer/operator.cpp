#include "layer/operator.h"

#include <cstring>

#include "core/growing.h"

namespace dunnock {
namespace {

int common_batch(std::span<const Shape> shapes) {
    int batch = 1;
    for (const Shape& shape : shapes) {
        require(shape.batch == 1 || batch == 1 || shape.batch == batch, "its inputs have batches of {} and of {}",
                batch, shape.batch);
        batch = std::max(batch, shape.batch);
    }
    return batch;
}

void forward_once(const Operator& op, std::span<const Mat> in, std::span<Mat> out, const Option& opt) {
    std::vector<Shape> in_shapes(in.size()), out_shapes(out.size());
    std::transform(in.begin(), in.end(), in_shapes.begin(), Shape::of);
    infer_checked(op, in_shapes, out_shapes);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = op.runs_on_host() ? Mat() : allocate(out_shapes[i]);
    op.forward(in, out, opt);
}

}  // namespace

void infer_checked(const Operator& op, std::span<const Shape> in, std::span<Shape> out) {
    for (int i = 0; const Shape& shape : in) {
        if (shape.empty()) {
            require(op.accepts_empty(i), "input {} is empty", i);
        } else {
            require(op.accepts(i, shape.type), "input {} is {}, which this layer does not take", i, shape.type);
        }
        ++i;
    }
    const int batch = op.sees_batch() ? 1 : common_batch(in);
    if (batch == 1) {
        op.infer(in, out);
    } else {
        std::vector<Shape> samples(in.begin(), in.end());
        for (Shape& sample : samples) sample.batch = 1;
        op.infer(samples, out);
        for (Shape& shape : out) shape.batch = shape.empty() ? 1 : batch;
    }
    for (const Shape& shape : out) {
        require(shape.rank() <= 4, "its result {} has rank {}, but a blob has rank 4 at most", shape, shape.rank());
        shape.count();
    }
}

void forward_checked(const Operator& op, std::span<const Mat> in, std::span<Mat> out, const Option& opt) {
    if (std::any_of(in.begin(), in.end(), has_gaps)) {
        std::vector<Mat> dense(in.size());
        std::transform(in.begin(), in.end(), dense.begin(), without_gaps);
        return forward_checked(op, dense, out, opt);
    }
    std::vector<Shape> shapes(in.size());
    std::transform(in.begin(), in.end(), shapes.begin(), Shape::of);
    const int batch = op.sees_batch() ? 1 : common_batch(shapes);
    if (batch == 1) return forward_once(op, in, out, opt);

    std::vector<Mat> sample_in(in.size()), sample_out(out.size());
    for (int sample = 0; sample < batch; ++sample) {
        for (std::size_t i = 0; i < in.size(); ++i) sample_in[i] = in[i].n > 1 ? in[i].batch(sample) : in[i];
        forward_once(op, sample_in, sample_out, opt);
        for (std::size_t i = 0; i < out.size(); ++i) {
            Shape shape = Shape::of(sample_out[i]);
            shape.batch = batch;
            if (sample == 0) out[i] = allocate(shape);
            require(shape == Shape::of(out[i]) && shape.type == out[i].type,
                    "sample {} gives {} and sample 0 gives {}, so they make no batch; run them one at a time", sample,
                    Shape::of(sample_out[i]), Shape::of(out[i].batch(0)));
            if (shape.empty()) continue;
            std::memcpy(out[i].batch(sample).data, sample_out[i].data, out[i].total() * out[i].elemsize);
        }
    }
}

}  // namespace dunnock
