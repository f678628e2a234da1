#include "layer/vulkan/cache_file.h"

#ifndef _WIN32
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <array>
#include <cerrno>
#include <cstdlib>

#include "core/error.h"

namespace dunnock::vulkan {
namespace {

namespace fs = std::filesystem;

// Drivers never drop a pipeline, so a cache that outgrows this starts again.
constexpr std::size_t most_bytes = 64 << 20;

#ifdef _WIN32
// Keeping the file private takes POSIX's owners and modes, so Windows has only the driver's own cache.
std::string read_private_file(const fs::path& /*path*/) { return {}; }
void write_private_file(const fs::path& /*path*/, const std::string& /*content*/) {}
#else
// The data becomes code on the GPU, and for some drivers in this process, so no other user may have written it.
std::string read_private_file(const fs::path& path) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0) return {};
    std::string content;
    struct stat status {};
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid() &&
        (status.st_mode & (S_IWGRP | S_IWOTH)) == 0 && static_cast<std::size_t>(status.st_size) <= most_bytes) {
        content.resize(status.st_size);
        if (read(file, content.data(), content.size()) != status.st_size) content.clear();
    }
    close(file);
    return content;
}

// A folder is made only inside one that this user owns, so that running under sudo leaves nothing in another's home.
bool make_private_folder(const fs::path& folder) {
    struct stat status {};
    if (stat(folder.c_str(), &status) == 0) return status.st_uid == geteuid();
    return folder.has_relative_path() && make_private_folder(folder.parent_path()) &&
           (mkdir(folder.c_str(), S_IRWXU) == 0 || errno == EEXIST);
}

void write_private_file(const fs::path& path, const std::string& content) {
    if (!make_private_folder(path.parent_path())) return;
    std::string draft = path.string() + ".XXXXXX";
    const int file = mkostemp(draft.data(), O_CLOEXEC);
    if (file < 0) return;
    const bool written = write(file, content.data(), content.size()) == std::ssize(content);
    if (close(file) != 0 || !written || rename(draft.c_str(), path.c_str()) != 0) unlink(draft.c_str());
}
#endif

}  // namespace

CacheFile::CacheFile(const fs::path& folder, const VkPhysicalDeviceProperties& device)
    : driver_(format("dunnock pipelines for {} {} {} {} ", device.vendorID, device.deviceID, device.driverVersion,
                     sizeof(void*))) {
    driver_.append(std::begin(device.pipelineCacheUUID), std::end(device.pipelineCacheUUID));
    std::error_code ignored;
    if (!folder.empty())
        path_ = fs::absolute(folder, ignored) / format("vulkan-{}-{}.bin", device.vendorID, device.deviceID);
}

std::string CacheFile::header_for(std::string_view data) const {
    const std::array<std::uint64_t, 2> summary{data.size(), std::hash<std::string_view>()(data)};
    return driver_ + std::string(reinterpret_cast<const char*>(summary.data()), sizeof(summary));
}

std::string CacheFile::read() const {
    const std::string content = read_private_file(path_);
    std::string data = content.substr(std::min(header_for({}).size(), content.size()));
    return content.starts_with(header_for(data)) ? data : std::string();
}

void CacheFile::write(const std::string& data) const {
    if (!path_.empty()) write_private_file(path_, data.size() < most_bytes ? header_for(data) + data : std::string());
}

fs::path CacheFile::default_folder() {
    if (const char* chosen = std::getenv("DUNNOCK_CACHE_DIR")) return chosen;
    for (const auto& [variable, rest] : {std::pair{"XDG_CACHE_HOME", "dunnock"}, {"HOME", ".cache/dunnock"}}) {
        if (const char* base = std::getenv(variable); base != nullptr && *base == '/') return fs::path(base) / rest;
    }
    return {};
}

}  // namespace dunnock::vulkan
