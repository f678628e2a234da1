#pragma once

#include <cstddef>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "dunnock/datareader.h"
#include "dunnock/extractor.h"
#include "dunnock/layer.h"
#include "dunnock/mat.h"
#include "dunnock/option.h"
#include "dunnock/status.h"

#ifdef __ANDROID__
#include <android/asset_manager.h>
#endif

#pragma push_macro("Status")
#undef Status

namespace dunnock {

class ModelFile;

struct Blob {
    std::string name;
    int producer = -1;  // layers; -1 for none
    int consumer = -1;  // the last, when there are several
    Mat shape;          // the file's hint, which nothing relies on
};

// A model. Load its graph, then its weights, then make an Extractor for each inference.
// Any number of threads may make and run Extractors at once. Loading and clearing need the Net to themselves, but do
// not disturb the Extractors that already exist. After a failed call the Net can be loaded again.
class DUNNOCK_API Net {
public:
    Net();
    ~Net();
    Net(const Net&) = delete;
    Net& operator=(const Net&) = delete;

    // For the graphs loaded afterwards. A built-in name or index replaces that layer. Without a destroyer the layer
    // is deleted. `userdata` must last as long as the Net and its Extractors.
    Status register_custom_layer(const char* type, layer_creator_func creator, layer_destroyer_func destroyer = nullptr,
                                 void* userdata = nullptr);
    Status register_custom_layer(int index, layer_creator_func creator, layer_destroyer_func destroyer = nullptr,
                                 void* userdata = nullptr);
    // The number that a registered type has in a binary graph, or -1.
    int custom_layer_to_index(const char* type) const;

    // A text graph. Paths are UTF-8.
    Status load_param(const char* path);
    Status load_param(std::FILE* file);
    Status load_param(const DataReader& reader);
    Status load_param_mem(const char* text);
    Status load_param_mem(const char* text, std::size_t size);

    // A binary graph, whose blobs have numbers and no names.
    Status load_param_bin(const char* path);
    Status load_param_bin(std::FILE* file);
    Status load_param_bin(const DataReader& reader);
    Status load_param_bin_mem(const void* memory, std::size_t size);
    // As in ncnn: trusts the memory to hold a whole binary graph, and returns the bytes consumed, or 0 on failure.
    std::size_t load_param(const unsigned char* memory);

    // The weights, which are copied. It also starts the back end that `opt` asks for.
    Status load_model(const char* path);
    Status load_model(std::FILE* file);
    Status load_model(const DataReader& reader);
    Status load_model_mem(const void* memory, std::size_t size);
    // As in ncnn: trusts the memory to hold all the weights, and returns the bytes consumed, or 0 on failure.
    std::size_t load_model(const unsigned char* memory);

#ifdef __ANDROID__
    // From an app's assets. An open asset is read from its position, and stays open.
    Status load_param(AAsset* asset);
    Status load_param(AAssetManager* assets, const char* path);
    Status load_param_bin(AAsset* asset);
    Status load_param_bin(AAssetManager* assets, const char* path);
    Status load_model(AAsset* asset);
    Status load_model(AAssetManager* assets, const char* path);
#endif

#ifdef _WIN32
    Status load_param(const wchar_t* path);
    Status load_param_bin(const wchar_t* path);
    Status load_model(const wchar_t* path);
#endif

    // Unloads the model. Options and registered layers stay.
    void clear();

    void set_vulkan_device(int index) { opt.device_index = index; }

    // It copies `opt`, or `option`. If the Net is not ready to run, each use of the Extractor says why.
    Extractor create_extractor() const;
    Extractor create_extractor(const Option& option) const;

    // These last until the next load or clear. Inputs are the blobs of Input layers; outputs have no consumer.
    const std::vector<int>& input_indexes() const;
    const std::vector<int>& output_indexes() const;
    const std::vector<const char*>& input_names() const;
    const std::vector<const char*>& output_names() const;
    const std::vector<Blob>& blobs() const;
    const std::vector<Layer*>& layers() const;

    Option opt;

private:
    Status load_file(const ModelFile& file);

    class State;
    std::unique_ptr<State> state_;
};

}  // namespace dunnock

#pragma pop_macro("Status")
