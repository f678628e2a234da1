#pragma once

#include "datareader.h"
#include "dunnock/modelbin.h"
#include "mat.h"

namespace ncnn {

class ModelBin {
public:
    virtual ~ModelBin() = default;

    // `type` is 0 for a tagged array and 1 for raw float32. The result is empty on failure.
    virtual Mat load(int /*w*/, int /*type*/) const { return {}; }
    virtual Mat load(int w, int h, int type) const { return load(count_of(w, h, 1, 1), type).reshape(w, h); }
    virtual Mat load(int w, int h, int c, int type) const { return load(count_of(w, h, 1, c), type).reshape(w, h, c); }
    virtual Mat load(int w, int h, int d, int c, int type) const {
        return load(count_of(w, h, d, c), type).reshape(w, h, d, c);
    }

private:
    static int count_of(int w, int h, int d, int c) {
        return static_cast<int>(dunnock::Mat(w, h, d, c, nullptr).total());
    }
};

class ModelBinFromDataReader : public ModelBin {
public:
    explicit ModelBinFromDataReader(const DataReader& reader) : source_(reader) {}

    using ModelBin::load;
    Mat load(int w, int type) const override { return source_.load(w, type); }

private:
    dunnock::ModelBinFromDataReader source_;
};

// The array must hold as many Mats as the layer asks for.
class ModelBinFromMatArray : public ModelBin {
public:
    explicit ModelBinFromMatArray(const Mat* weights) : next_(weights) {}

    using ModelBin::load;
    Mat load(int /*w*/, int /*type*/) const override { return next_ != nullptr ? *next_++ : Mat(); }

private:
    mutable const Mat* next_;
};

namespace dunnock_detail {

// A ModelBin of one namespace, as the other's.
template <typename To, typename ToMat, typename From>
class ModelBinAs final : public To {
public:
    explicit ModelBinAs(const From& source) : source_(source) {}

    using To::load;
    ToMat load(int w, int type) const override { return source_.load(w, type); }

private:
    const From& source_;
};

}  // namespace dunnock_detail
}  // namespace ncnn
