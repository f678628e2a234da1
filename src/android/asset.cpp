// Net's loaders for an app's assets.
#include <android/asset_manager.h>

#include <algorithm>
#include <climits>
#include <cstdio>

#include "core/error.h"
#include "dunnock/net.h"
#include "model/source.h"
#include "model/spelling.h"

namespace dunnock {
namespace {

// It streams, since a compressed asset would be inflated whole to give a buffer.
class AssetReader final : public OpenFile {
public:
    AssetReader(AAsset* asset, bool owned) : asset_(asset), owned_(owned ? asset : nullptr, AAsset_close) {
        require(asset != nullptr, "the asset is null");
        start_ = AAsset_getLength64(asset) - AAsset_getRemainingLength64(asset);
    }

    std::size_t read(void* buffer, std::size_t size) const override {
        if (size == 0) return 0;
        const int count = AAsset_read(asset_, buffer, std::min<std::size_t>(size, INT_MAX));
        require(count >= 0, "the asset cannot be read");
        return count;
    }

    std::uint64_t remaining() const override { return AAsset_getRemainingLength64(asset_); }

    std::string head() override {
        std::string bytes(head_bytes, '\0');
        bytes.resize(read_fully(*this, bytes.data(), bytes.size()));
        seek(0);
        return bytes;
    }

    void stop_after(std::size_t bytes) override {
        if (!owned_) seek(bytes);
    }

private:
    void seek(std::size_t offset) {
        require(AAsset_seek64(asset_, start_ + static_cast<off64_t>(offset), SEEK_SET) >= 0, "the asset cannot seek");
    }

    AAsset* asset_;
    std::unique_ptr<AAsset, void (*)(AAsset*)> owned_;
    off64_t start_ = 0;
};

ModelFile open_asset(AAsset* asset, ModelFile::Content content) {
    return {content, "asset", [asset] { return std::make_unique<AssetReader>(asset, false); }, false};
}

ModelFile asset_at(AAssetManager* assets, const char* path, ModelFile::Content content) {
    return {content, path, [assets, path] {
                require(assets != nullptr, "the asset manager is null");
                require(path != nullptr, "the path is null");
                AAsset* asset = AAssetManager_open(assets, path, AASSET_MODE_STREAMING);
                require(asset != nullptr, "there is no asset {}; its path starts inside the assets folder",
                        quote(path));
                return std::make_unique<AssetReader>(asset, true);
            }};
}

}  // namespace

Status Net::load_param(AAsset* asset) { return load_file(open_asset(asset, ModelFile::text_graph)); }

Status Net::load_param(AAssetManager* assets, const char* path) {
    return load_file(asset_at(assets, path, ModelFile::text_graph));
}

Status Net::load_param_bin(AAsset* asset) { return load_file(open_asset(asset, ModelFile::binary_graph)); }

Status Net::load_param_bin(AAssetManager* assets, const char* path) {
    return load_file(asset_at(assets, path, ModelFile::binary_graph));
}

Status Net::load_model(AAsset* asset) { return load_file(open_asset(asset, ModelFile::weights)); }

Status Net::load_model(AAssetManager* assets, const char* path) {
    return load_file(asset_at(assets, path, ModelFile::weights));
}

}  // namespace dunnock
