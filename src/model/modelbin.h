#pragma once

#include <exception>
#include <vector>

#include "dunnock/modelbin.h"
#include "model/weight_reader.h"

// Adapters between the public ModelBin, which never throws, and WeightReader, which does.
namespace dunnock {

// For custom layers. The first failure is kept for `check`, since the layer may not look at what it was given.
class ModelBinFromReader final : public ModelBin {
public:
    explicit ModelBinFromReader(WeightReader& reader) : reader_(reader) {}

    using ModelBin::load;
    Mat load(int w, int type) const override;
    void check() const;

private:
    WeightReader& reader_;
    mutable std::exception_ptr failure_;
};

// For built-in layers that run alone.
class ReaderFromModelBin final : public WeightReader {
public:
    explicit ReaderFromModelBin(const ModelBin& source) : source_(source) {}

    Mat raw(std::int64_t count) override;
    Mat stored(std::int64_t count) override { return next(count, ModelBin::tagged); }
    Mat packed(std::int64_t count) override { return next(count, ModelBin::packed); }
    // The arrays read so far.
    const std::vector<Mat>& arrays() const { return arrays_; }

private:
    Mat next(std::int64_t count, int storage);

    const ModelBin& source_;
    std::vector<Mat> arrays_;
};

}  // namespace dunnock
