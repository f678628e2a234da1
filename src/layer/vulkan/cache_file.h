#pragma once

#include <filesystem>
#include <string>

#include "layer/vulkan/api.h"

namespace dunnock::vulkan {

// One device's pipeline cache on disk. Drivers trust what they are given, so anything in doubt reads as empty.
// Nothing here fails: without the file, start-up is only slower.
class CacheFile {
public:
    // An empty folder turns the cache off.
    CacheFile(const std::filesystem::path& folder, const VkPhysicalDeviceProperties& device);

    std::string read() const;
    // Replaces the file in one step, so that another process finds either the old one or the new.
    void write(const std::string& data) const;

    // DUNNOCK_CACHE_DIR, or else "dunnock" in the user's cache folder.
    static std::filesystem::path default_folder();

private:
    std::string header_for(std::string_view data) const;

    std::filesystem::path path_;
    std::string driver_;
};

}  // namespace dunnock::vulkan
