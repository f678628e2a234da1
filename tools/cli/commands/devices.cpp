#include <fmt/core.h>

#include "cli/flags.h"
#include "dunnock/device.h"

namespace dunnock::tools {
namespace {

Json describe_devices() {
    Json json{
        {"best", name_of(best_backend())},
        {"cpu", {{"tier", get_cpu_tier()}, {"cores", get_physical_cpu_count()}, {"threads", Option().num_threads}}}};
    for (const Backend backend : {Backend::cuda, Backend::vulkan}) {
        Json& list = json[name_of(backend)] = Json::array();
        for (const DeviceInfo& device : list_devices(backend)) {
            list.push_back(
                {{"name", device.name}, {"memory_bytes", device.memory_bytes}, {"software", device.software}});
        }
    }
    return json;
}

void print_devices(const Json& json) {
    const Json& cpu = json["cpu"];
    fmt::print("cpu       tier {}, {} cores, {} threads by default\n", cpu["tier"].get<std::string>(),
               cpu["cores"].get<int>(), cpu["threads"].get<int>());
    for (const char* backend : {"cuda", "vulkan"}) {
        if (json[backend].empty()) fmt::print("{:<9} none\n", backend);
        for (int index = 0; const Json& device : json[backend]) {
            fmt::print("{:<6} {}  {}, {} MiB{}\n", backend, index++, device["name"].get<std::string>(),
                       device["memory_bytes"].get<std::size_t>() >> 20, device["software"] ? ", in software" : "");
        }
    }
    fmt::print("auto      {}\n", json["best"].get<std::string>());
}

}  // namespace

void add_devices(CLI::App& app) {
    CLI::App& command = *app.add_subcommand("devices", "List the back ends, their devices and the CPU's tier");
    const auto json = std::make_shared<bool>();
    add_json_flag(command, *json);
    command.footer("Asking another subcommand for a back end that is missing, as with --backend cuda, says why it is.");
    command.callback([json] { (*json ? print_json : print_devices)(describe_devices()); });
}

}  // namespace dunnock::tools
