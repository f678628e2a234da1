#pragma once

#include "dunnock/datareader.h"
#include "dunnock/mat.h"

namespace dunnock {

// Hands a layer its weights, one array after another.
class DUNNOCK_API ModelBin {
public:
    enum Storage : int { tagged = 0, raw = 1, packed = 2 };  // the last is for the bytes of block-quantised codes

    virtual ~ModelBin() = default;

    // `type` is a Storage. The result is float32, or int8 for the int8 tag and for packed, and is empty on failure.
    virtual Mat load(int w, int type) const = 0;
    virtual Mat load(int w, int h, int type) const;
    virtual Mat load(int w, int h, int c, int type) const;
    virtual Mat load(int w, int h, int d, int c, int type) const;
};

class DUNNOCK_API ModelBinFromDataReader : public ModelBin {
public:
    explicit ModelBinFromDataReader(const DataReader& reader) : reader_(reader) {}

    using ModelBin::load;
    Mat load(int w, int type) const override;

private:
    const DataReader& reader_;
};

// Gives each Mat of the array in turn. Without a count, the array must hold as many as the layer asks for.
class DUNNOCK_API ModelBinFromMatArray : public ModelBin {
public:
    explicit ModelBinFromMatArray(const Mat* weights, std::size_t count = SIZE_MAX) : next_(weights), left_(count) {}

    using ModelBin::load;
    Mat load(int w, int type) const override;

private:
    mutable const Mat* next_;
    mutable std::size_t left_;
};

}  // namespace dunnock
