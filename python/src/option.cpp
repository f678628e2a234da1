#include <nanobind/stl/optional.h>

#include <array>

#include "bindings.h"

namespace dunnock::python {
namespace {

template <typename Enum>
Enum named(const char* what, const std::string& name, std::initializer_list<Enum> choices) {
    std::string known;
    for (const Enum choice : choices) {
        if (name == name_of(choice)) return choice;
        known += format("{}'{}'", known.empty() ? "" : ", ", name_of(choice));
    }
    fail("{} is one of {}, not '{}'", what, known, name);
}

struct Switch {
    const char* name;
    bool initial;
};

constexpr auto ncnn_switches = std::to_array<Switch>({
    {"use_winograd23_convolution", true},
    {"use_winograd43_convolution", true},
    {"use_winograd63_convolution", true},
    {"use_sgemm_convolution", true},
    {"use_packing_layout", true},
    {"use_int8_inference", true},
    {"use_int8_packed", true},
    {"use_int8_storage", true},
    {"use_int8_arithmetic", true},
    {"use_fp16_packed", false},
    {"use_fp16_storage", false},
    {"use_fp16_arithmetic", false},
    {"use_bf16_packed", false},
    {"use_bf16_storage", false},
    {"use_subgroup_ops", true},
    {"use_tensor_storage", false},
});

// ncnn's other fields without a meaning here. Those with no number start as None.
struct Hint {
    const char* name;
    std::optional<int> initial;
};

constexpr auto ncnn_hints = std::to_array<Hint>({
    {"blob_allocator", {}},
    {"workspace_allocator", {}},
    {"kvcache_allocator", {}},
    {"blob_vkallocator", {}},
    {"workspace_vkallocator", {}},
    {"staging_vkallocator", {}},
    {"kvcache_vkallocator", {}},
    {"kvcache_max_seqlen_hint", 0},
    {"openmp_blocktime", 20},
});

}  // namespace

Backend backend_named(nb::handle name) {
    return named("backend", from_str(name),
                 {Backend::automatic, Backend::reference, Backend::cpu, Backend::vulkan, Backend::cuda});
}

void bind_option(nb::module_& module) {
    nb::class_<PyOption> option(module, "Option", "How a Net runs. An Extractor copies it when it is made.");
    option.def(nb::init<>())
        .def_rw("num_threads", &PyOption::num_threads)
        .def_rw("device_index", &PyOption::device_index)
        .def_rw("lightmode", &PyOption::lightmode)
        .def_rw("use_winograd_convolution", &PyOption::use_winograd_convolution)
        .def_prop_rw(
            "backend", [](const PyOption& self) { return name_of(self.backend); },
            [](PyOption& self, nb::handle name) { self.backend = backend_named(name); })
        .def_prop_rw(
            "precision", [](const PyOption& self) { return name_of(self.precision); },
            [](PyOption& self, nb::handle name) {
                self.precision =
                    named("precision", from_str(name), {Precision::fp32, Precision::fp16, Precision::bf16});
            })
        .def_prop_rw(
            "use_vulkan_compute", [](const PyOption& self) { return self.backend == Backend::vulkan; },
            [](PyOption& self, bool use) {
                if (use || self.backend == Backend::vulkan) self.backend = use ? Backend::vulkan : Backend::cpu;
            });
    for (std::size_t i = 0; i < ncnn_switches.size(); ++i) {
        option.def_prop_rw(
            ncnn_switches[i].name,
            [i](const PyOption& self) { return self.switches_flipped[i] != ncnn_switches[i].initial; },
            [i](PyOption& self, bool value) { self.switches_flipped[i] = value != ncnn_switches[i].initial; });
    }
    for (const Hint& hint : ncnn_hints) {
        option.def_prop_rw(
            hint.name,
            [hint](const PyOption& self) {
                return self.hints.contains(hint.name) ? self.hints.at(hint.name) : nb::cast(hint.initial);
            },
            [hint](PyOption& self, const nb::object& value) { self.hints[hint.name] = value; },
            nb::for_setter("value"_a.none()));
    }
    module.def("cpu_supports", cpu_supports);
    module.def("get_cpu_count", get_cpu_count).def("get_cpu_tier", get_cpu_tier);
    module.def("get_big_cpu_count", get_big_cpu_count);
    module.def("get_little_cpu_count", get_little_cpu_count);
    module.def("get_physical_cpu_count", get_physical_cpu_count);
    module.def("get_physical_big_cpu_count", get_physical_big_cpu_count);
    module.def("get_physical_little_cpu_count", get_physical_little_cpu_count);
    module.def("get_cpu_powersave", get_cpu_powersave);
    module.def(
        "set_cpu_powersave", [](int powersave) { return static_cast<int>(set_cpu_powersave(powersave)); },
        nb::arg("powersave"));
    module.def("get_gpu_count", get_gpu_count).def("get_default_gpu_index", get_default_gpu_index);
    module.def("create_gpu_instance", create_gpu_instance).def("destroy_gpu_instance", destroy_gpu_instance);
}

}  // namespace dunnock::python
