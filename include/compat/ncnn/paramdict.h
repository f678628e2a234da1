#pragma once

#include "dunnock/paramdict.h"
#include "mat.h"

#define NCNN_MAX_PARAM_COUNT 32

namespace ncnn {

class ParamDict {
public:
    ParamDict() = default;
    // Reads through to `params`, so that the loader learns of a value that could not be used.
    explicit ParamDict(const dunnock::ParamDict* params) : read_(params) {}
    ParamDict(const ParamDict& other) : own_(*other.read_) {}
    ParamDict& operator=(const ParamDict& other) {
        if (this != &other) own_ = *other.read_, read_ = &own_;
        return *this;
    }

    // 0 when the id is not set.
    int type(int id) const { return read_->type(id); }

    int get(int id, int fallback) const { return read_->get(id, fallback); }
    float get(int id, float fallback) const { return read_->get(id, fallback); }
    Mat get(int id, const Mat& fallback) const { return read_->get(id, fallback); }
    std::string get(int id, const std::string& fallback) const { return read_->get(id, fallback); }

    void set(int id, int value) { own_.set(id, value); }
    void set(int id, float value) { own_.set(id, value); }
    void set(int id, const Mat& array) { own_.set(id, array); }
    void set(int id, const std::string& value) { own_.set(id, value); }

    const dunnock::ParamDict& engine() const { return *read_; }

private:
    dunnock::ParamDict own_;
    const dunnock::ParamDict* read_ = &own_;
};

}  // namespace ncnn
