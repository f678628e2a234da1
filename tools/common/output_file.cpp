#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <random>
#include <set>
#include <utility>

#include "common/console.h"
#include "common/files.h"

#ifdef _WIN32
#include <io.h>
#define fsync _commit
#else
#include <unistd.h>
#endif

namespace dunnock::tools {
namespace {

namespace fs = std::filesystem;

std::set<std::string> open_targets;
// The temporary files that an interruption should remove.
std::array<std::atomic<const char*>, 256> unfinished;

void remove_unfinished(int signal) {
    for (const auto& path : unfinished) {
        if (const char* name = path.load()) unlink(name);
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

void replace_unfinished(const char* before, const char* after) {
    for (const int signal : {SIGINT, SIGTERM}) {
        if (std::signal(signal, remove_unfinished) == SIG_IGN) std::signal(signal, SIG_IGN);
    }
    if (const auto slot = std::find(unfinished.begin(), unfinished.end(), before); slot != unfinished.end()) {
        *slot = after;
    }
}

void require_written(bool done, const std::string& path) {
    const int cause = errno;
    if (!done) fail("cannot write '{}': {}", path, std::generic_category().message(cause));
}

}  // namespace

OutputFile::OutputFile(const std::string& path, const std::vector<std::string>& inputs) : path_(path) {
    std::error_code ignored;
    if (path.empty()) throw UsageError("an output's name is empty");
    const fs::file_status status = fs::status(path, ignored);
    require(!is_directory(status), "cannot write '{}': it is a folder", path);
    if (exists(status) && !is_regular_file(status)) {
        file_ = std::fopen(path.c_str(), "wb");
        require_written(file_ != nullptr, path);
        return;
    }
    for (const std::string& input : inputs) {
        if (fs::equivalent(path, input, ignored)) {
            throw UsageError(format("'{}' would replace the input '{}'; choose another name", path, input));
        }
    }
    // A link stays a link, and the file that it names is replaced.
    const fs::path target = fs::weakly_canonical(fs::absolute(path));
    target_ = target.string();
    if (open_targets.contains(target_)) throw UsageError(format("two outputs would both be '{}'", path));
    temporary_ = (target.parent_path() / format(".dunnock-{}.tmp", std::random_device()())).string();
    file_ = std::fopen(temporary_.c_str(), "wbx");
    require_written(file_ != nullptr, path);
    replace_unfinished(nullptr, temporary_.c_str());
    open_targets.insert(target_);
    if (exists(status)) fs::permissions(temporary_, status.permissions(), ignored);
}

OutputFile::~OutputFile() {
    if (file_ != nullptr) std::fclose(file_);
    discard();
}

void OutputFile::discard() {
    if (temporary_.empty()) return;
    std::remove(temporary_.c_str());
    replace_unfinished(temporary_.c_str(), nullptr);
    open_targets.erase(target_);
    temporary_.clear();
}

void OutputFile::write(const void* data, std::size_t size) {
    // Flushing makes a full disk show before any of several files is committed.
    require_written((size == 0 || std::fwrite(data, 1, size, file_) == size) && std::fflush(file_) == 0, path_);
}

void OutputFile::commit() {
    require_written(std::fflush(file_) == 0 && (temporary_.empty() || fsync(fileno(file_)) == 0), path_);
    require_written(std::fclose(std::exchange(file_, nullptr)) == 0, path_);
    if (temporary_.empty()) return;
    std::error_code error;
    fs::rename(temporary_, target_, error);
    require(!error, "cannot write '{}': {}", path_, error.message());
    discard();
}

}  // namespace dunnock::tools
