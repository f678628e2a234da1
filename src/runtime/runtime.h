#pragma once

#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "dunnock/extractor.h"
#include "model/model.h"
#include "runtime/devices.h"
#include "runtime/program.h"

namespace dunnock {

// What the Extractors of one Net share: the model, its back ends and its most recent programs.
class Runtime {
public:
    Runtime(std::shared_ptr<const Model> model, std::string not_ready)
        : model_(std::move(model)), not_ready_(std::move(not_ready)) {}

    // Fails when the Net was not ready to run.
    const Model& model() const;
    // Starts the back end on first use, or fails with the reason. Null for the reference, which plans nothing.
    graph::Backend* backend(const Option& option);
    std::shared_ptr<const Program> program(const Request& request, const Option& option);

    BlockPool& pool() { return *pool_; }

private:
    struct Entry {
        std::vector<int> key;
        std::shared_ptr<const Program> program;
    };

    std::shared_ptr<const Model> model_;
    std::string not_ready_;
    std::shared_ptr<BlockPool> pool_ = std::make_shared<BlockPool>();

    std::mutex mutex_;
    std::map<DeviceChoice, std::unique_ptr<graph::Backend>> backends_;
    std::list<Entry> recent_;                                                  // the latest first
    std::unordered_map<std::string_view, std::list<Entry>::iterator> by_key_;  // the bytes of each entry's key
    std::size_t cached_nodes_ = 0;
};

// A Net that is not ready to run passes a null model and the reason, which each use of an Extractor then reports.
std::shared_ptr<Runtime> make_runtime(std::shared_ptr<const Model> model, std::string not_ready = {});

// Starts the back end that `option` asks for, or fails with the reason.
void start_backend(Runtime& runtime, const Option& option);

}  // namespace dunnock
