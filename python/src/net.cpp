#include <list>

#include "bindings.h"
#include "key.h"
#include "turns.h"

namespace dunnock::python {
namespace {

class PyNet {
public:
    template <typename Work>
    auto use(Work work) {
        const std::lock_guard turn(turns_);
        net_.opt = opt;
        return work(net_);
    }

    template <typename Work>
    int load(Work work) {
        return finish(use([&](Net& net) { return without_gil([&] { return work(net); }); }));
    }

    // `call` takes a Net, and either a path or a DataReader.
    template <typename Call>
    int load_from(nb::handle source, Call call) {
        if (nb::hasattr(source, "read")) return load([&](Net& net) { return call(net, PyReader(source)); });
        PyObject* encoded = nullptr;
        if (PyUnicode_FSConverter(source.ptr(), &encoded) == 0) throw nb::python_error();
        const auto path = nb::steal<nb::bytes>(encoded);
        return load([&, text = path.c_str()](Net& net) { return call(net, text); });
    }

    // `call` takes a Net, a pointer and a size.
    template <typename Call>
    int load_memory(nb::handle memory, Call call) {
        const nb::object view = nb::steal(PyMemoryView_GetContiguous(memory.ptr(), PyBUF_READ, 'C'));
        if (!view) throw nb::python_error();
        const Py_buffer& bytes = *PyMemoryView_GET_BUFFER(view.ptr());
        return load([&](Net& net) { return call(net, static_cast<const char*>(bytes.buf), bytes.len); });
    }

    int register_layer(nb::handle type, const nb::callable& creator, const nb::object& destroyer) {
        const Key key = key_of(type);
        return finish(use([&](Net& net) {
            Registration* added = &registrations_.emplace_back(Registration{creator, destroyer});
            return with_key(
                key, [&](auto name) { return net.register_custom_layer(name, create_python_layer, nullptr, added); });
        }));
    }

    // A creator is often a closure or a method that refers back to its Net.
    static int traverse(PyObject* self, visitproc visit, void* arg) {
        Py_VISIT(Py_TYPE(self));
        if (!nb::inst_ready(self)) return 0;
        for (const Registration& registration : nb::inst_ptr<PyNet>(self)->registrations_) {
            Py_VISIT(registration.creator.ptr());
            Py_VISIT(registration.destroyer.ptr());
        }
        return 0;
    }

    PyOption opt;

private:
    Turns turns_;
    std::list<Registration> registrations_;
    Net net_;
};

// A method that gives one of the Net's lists, with each item converted.
template <typename T, typename Convert>
auto listing(const std::vector<T>& (Net::*items)() const, Convert convert) {
    return [=](PyNet& self) {
        return self.use([&](const Net& net) {
            nb::list list;
            for (const T& item : (net.*items)()) list.append(convert(item));
            return list;
        });
    };
}

}  // namespace

void bind_net(nb::module_& module) {
    nb::class_<Blob>(module, "Blob")
        .def_prop_ro("name", [](const Blob& self) { return to_str(self.name); })
        .def_ro("producer", &Blob::producer)
        .def_ro("consumer", &Blob::consumer)
        .def_prop_ro("shape", [](const Blob& self) {
            return PyMat{self.shape, {}};
        });
    static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(PyNet::traverse)}, {0, nullptr}};
    const auto clear = [](PyNet& self) { self.use([](Net& net) { net.clear(); }); };
    const auto same = [](const auto& item) { return item; };
    nb::class_<PyNet>(module, "Net", nb::type_slots(slots),
                      "A model, with ncnn's calls: load_param, load_model, then create_extractor.")
        .def(nb::init<>())
        .def("__enter__", [](nb::pointer_and_handle<PyNet> self) { return nb::borrow(self.h); })
        .def("__exit__", [clear](PyNet& self, const nb::args& /*exception*/) { clear(self); })
        .def_rw("opt", &PyNet::opt)
        .def(
            "set_vulkan_device", [](PyNet& self, int index) { self.opt.device_index = index; }, "device_index"_a)
        .def("vulkan_device",
             [](const PyNet& self) {
                 return nb::module_::import_("dunnock").attr("get_gpu_device")(self.opt.device_index);
             })
        .def("register_custom_layer", &PyNet::register_layer, "type"_a, "creator"_a, "destroyer"_a = nb::none())
        .def("load_param",
             [](PyNet& self, nb::handle source) {
                 return self.load_from(source, [](Net& net, const auto& from) { return net.load_param(from); });
             })
        .def("load_param_bin",
             [](PyNet& self, nb::handle source) {
                 return self.load_from(source, [](Net& net, const auto& from) { return net.load_param_bin(from); });
             })
        .def("load_model",
             [](PyNet& self, nb::handle source) {
                 return self.load_from(source, [](Net& net, const auto& from) { return net.load_model(from); });
             })
        .def("load_param_mem",
             [](PyNet& self, const nb::object& text) {
                 const nb::object bytes =
                     nb::isinstance<nb::str>(text) ? text.attr("encode")("utf-8", "surrogateescape") : text;
                 return self.load_memory(bytes, [](Net& net, auto... memory) { return net.load_param_mem(memory...); });
             })
        .def("load_param_bin_mem",
             [](PyNet& self, nb::handle bytes) {
                 return self.load_memory(bytes,
                                         [](Net& net, auto... memory) { return net.load_param_bin_mem(memory...); });
             })
        .def("load_model_mem",
             [](PyNet& self, nb::handle bytes) {
                 return self.load_memory(bytes, [](Net& net, auto... memory) { return net.load_model_mem(memory...); });
             })
        .def("clear", clear)
        .def("create_extractor",
             [](PyNet& self) { return to_python(self.use([](const Net& net) { return net.create_extractor(); })); })
        .def("input_indexes", listing(&Net::input_indexes, same))
        .def("output_indexes", listing(&Net::output_indexes, same))
        .def("input_names", listing(&Net::input_names, to_str))
        .def("output_names", listing(&Net::output_names, to_str))
        .def("blobs", listing(&Net::blobs, same))
        .def("layers", listing(&Net::layers, [](const Layer* layer) { return layer_object(*layer); }));
}

}  // namespace dunnock::python
