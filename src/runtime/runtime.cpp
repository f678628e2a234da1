#include "runtime/runtime.h"

#include "core/limits.h"

namespace dunnock {
namespace {

// The cache is bounded by size, since a model may need one large program or many small ones.
constexpr std::size_t most_cached_nodes = 4096, fewest_cached_programs = 8;

std::size_t weight_of(const Program& program) { return 8 + program.graph().nodes.size(); }

std::string_view key_bytes(const std::vector<int>& key) {
    return {reinterpret_cast<const char*>(key.data()), key.size() * sizeof(int)};
}

}  // namespace

std::shared_ptr<Runtime> make_runtime(std::shared_ptr<const Model> model, std::string not_ready) {
    return std::make_shared<Runtime>(std::move(model), std::move(not_ready));
}

void start_backend(Runtime& runtime, const Option& option) { runtime.backend(option); }

const Model& Runtime::model() const {
    require(model_ != nullptr, "{}", not_ready_);
    return *model_;
}

graph::Backend* Runtime::backend(const Option& option) {
    require(option.num_threads >= 1 && option.num_threads <= limits::threads,
            "num_threads is {}, but must be from 1 to {}", option.num_threads, limits::threads);
    if (option.backend == Backend::reference) return nullptr;
    const DeviceChoice choice = device_choice_of(option);
    const std::lock_guard lock(mutex_);
    std::unique_ptr<graph::Backend>& backend = backends_[choice];
    if (!backend) backend = create_backend(choice);
    return backend.get();
}

std::shared_ptr<const Program> Runtime::program(const Request& request, const Option& option) {
    std::vector<int> key = request.key(model());
    const Backend backend_kind = device_choice_of(option).first;
    key.insert(key.end(), {static_cast<int>(backend_kind), static_cast<int>(option.precision), option.num_threads,
                           option.use_winograd_convolution ? 1 : 0, option.device_index});
    {
        const std::lock_guard lock(mutex_);
        if (const auto found = by_key_.find(key_bytes(key)); found != by_key_.end()) {
            recent_.splice(recent_.begin(), recent_, found->second);
            return found->second->program;
        }
    }
    // Planned outside the lock, so that other threads keep running.
    auto program = std::make_shared<const Program>(model(), request, *backend(option), option);
    std::list<Entry> entry;
    entry.push_back({std::move(key), program});

    const std::lock_guard lock(mutex_);
    if (!by_key_.emplace(key_bytes(entry.front().key), entry.begin()).second) return program;
    recent_.splice(recent_.begin(), entry);
    cached_nodes_ += weight_of(*program);
    while (cached_nodes_ > most_cached_nodes && recent_.size() > fewest_cached_programs) {
        cached_nodes_ -= weight_of(*recent_.back().program);
        by_key_.erase(key_bytes(recent_.back().key));
        recent_.pop_back();
    }
    return program;
}

}  // namespace dunnock
