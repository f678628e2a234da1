#pragma once

#include <string>
#include <vector>

#include "dunnock/mat.h"
#include "dunnock/option.h"
#include "dunnock/paramdict.h"

namespace dunnock {

class ModelBin;

// The base of custom layers, with ncnn's members. Each call returns 0 for success.
class DUNNOCK_API Layer {
public:
    virtual ~Layer() = default;

    virtual int load_param(const ParamDict& params);
    virtual int load_model(const ModelBin& weights);
    virtual int create_pipeline(const Option& opt);
    virtual int destroy_pipeline(const Option& opt);

    // The first is used when one_blob_only is set. By default each clones its inputs and calls forward_inplace.
    virtual int forward(const Mat& in, Mat& out, const Option& opt) const;
    virtual int forward(const std::vector<Mat>& in, std::vector<Mat>& out, const Option& opt) const;
    virtual int forward_inplace(Mat& blob, const Option& opt) const;
    virtual int forward_inplace(std::vector<Mat>& blobs, const Option& opt) const;

    bool one_blob_only = false;
    bool support_inplace = false;
    bool support_batch = false;  // otherwise forward is called once for each sample

    // Filled in by the loader.
    std::string type, name;
    int typeindex = -1;
    int featmask = 0;
    std::vector<int> bottoms, tops;
    void* userdata = nullptr;
};

}  // namespace dunnock
