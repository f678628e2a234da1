#include <nanobind/stl/vector.h>

#include <list>
#include <map>
#include <mutex>
#include <thread>
#include <variant>

#include "bindings.h"
#include "core/shape.h"

namespace dunnock::python {
namespace {

// Makes threads take turns at an object. It waits without the GIL, which the holder may need for a custom layer.
class Turns {
public:
    void lock() {
        require(holder_ != std::this_thread::get_id(), "a Net or an Extractor cannot be used from inside its own call");
        if (!mutex_.try_lock()) without_gil([&] { mutex_.lock(); });
        holder_ = std::this_thread::get_id();
    }
    void unlock() {
        holder_ = {};
        mutex_.unlock();
    }

private:
    std::mutex mutex_;
    std::thread::id holder_;  // guarded by the GIL
};

// A blob's name or index.
using Key = std::variant<int, std::string>;

Key key_of(nb::handle blob) {
    int index = 0;
    if (!nb::isinstance<nb::str>(blob) && nb::try_cast(blob, index)) return index;
    return from_str(blob);
}

template <typename Call>
Status with_key(const Key& key, Call call) {
    const int* index = std::get_if<int>(&key);
    return index != nullptr ? call(*index) : call(std::get<std::string>(key).c_str());
}

class PyExtractor {
public:
    explicit PyExtractor(const Net& net) : extractor_(net.create_extractor()) {}

    int input(nb::handle blob, nb::handle value) {
        const Key key = key_of(blob);
        const std::optional<DeviceMat> on_device = to_device_mat(value);
        PyMat fed = on_device ? PyMat() : to_mat(value);
        const std::lock_guard turn(turns_);
        const Status status = with_key(key, [&](auto name) {
            return on_device ? extractor_.input(name, *on_device) : extractor_.input(name, fed.mat);
        });
        if (status == Status::ok && (fed.owner || owners_.contains(key))) std::swap(owners_[key], fed.owner);
        return finish(status);
    }

    PyMat extract(nb::handle blob, int type) {
        const Key key = key_of(blob);
        PyMat result;
        run([&] { return with_key(key, [&](auto name) { return extractor_.extract(name, result.mat, type); }); });
        return result;
    }

    DeviceMat extract_on_device(nb::handle blob) {
        const Key key = key_of(blob);
        DeviceMat result;
        run([&] { return with_key(key, [&](auto name) { return extractor_.extract(name, result); }); });
        return result;
    }

    nb::list extract_all(const nb::list& blobs) {
        std::vector<std::string> names;
        for (const nb::handle blob : blobs) names.push_back(from_str(blob));
        std::vector<Mat> results;
        run([&] { return extractor_.extract(names, results); });
        return to_list(results);
    }

    Forecast forecast() {
        Forecast result;
        run([&] { return extractor_.forecast(result); });
        return result;
    }

    void set_profile(bool enable) {
        const std::lock_guard turn(turns_);
        if (enable) steps_.clear();
        extractor_.set_profile(enable ? &steps_ : nullptr);
    }

    std::vector<StepProfile> profile() {
        const std::lock_guard turn(turns_);
        return steps_;
    }

    void set_light_mode(bool enable) {
        const std::lock_guard turn(turns_);
        extractor_.set_light_mode(enable);
    }

    void clear() {
        const std::lock_guard turn(turns_);
        extractor_.clear();
        owners_.clear();
    }

private:
    template <typename Work>
    void run(Work work) {
        const std::lock_guard turn(turns_);
        finish(without_gil(work));
    }

    Turns turns_;
    std::map<Key, nb::object> owners_;  // of the arrays that fed Mats borrow
    std::vector<StepProfile> steps_;
    Extractor extractor_;
};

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

nb::list shapes_of(const Forecast& forecast) {
    nb::list shapes;
    for (const Mat& mat : forecast.shapes) {
        const Shape shape = mat.n > 1 ? Shape::of(mat).inserting(0, mat.n) : Shape::of(mat);
        shapes.append(shape.empty() ? nb::object(nb::none())
                                    : nb::tuple(nb::cast(std::vector<int>(shape.begin(), shape.end()))));
    }
    return shapes;
}

void bind_records(nb::module_& module) {
    nb::class_<Blob>(module, "Blob")
        .def_prop_ro("name", [](const Blob& self) { return to_str(self.name); })
        .def_ro("producer", &Blob::producer)
        .def_ro("consumer", &Blob::consumer)
        .def_prop_ro("shape", [](const Blob& self) {
            return PyMat{self.shape, {}};
        });
    nb::class_<Forecast>(module, "Forecast").def_prop_ro("shapes", shapes_of).def_ro("bytes", &Forecast::bytes);
    nb::class_<StepProfile>(module, "StepProfile")
        .def_prop_ro("kernel", [](const StepProfile& self) { return to_str(self.kernel); })
        .def_prop_ro("layers",
                     [](const StepProfile& self) {
                         nb::list names;
                         for (const std::string& name : self.layers) names.append(to_str(name));
                         return names;
                     })
        .def_prop_ro("shape", [](const StepProfile& self) { return to_str(self.shape); })
        .def_ro("macs", &StepProfile::macs)
        .def_ro("bytes", &StepProfile::bytes)
        .def_ro("milliseconds", &StepProfile::milliseconds);
}

void bind_extractor(nb::module_& module) {
    nb::class_<PyExtractor>(module, "Extractor")
        .def("__enter__", [](nb::pointer_and_handle<PyExtractor> self) { return nb::borrow(self.h); })
        .def("__exit__", [](PyExtractor& self, const nb::args& /*exception*/) { self.clear(); })
        .def("input", &PyExtractor::input)
        .def(
            "extract",
            [](PyExtractor& self, nb::handle blob, int type) { return nb::make_tuple(0, self.extract(blob, type)); },
            "blob"_a, "type"_a = 0)
        .def(
            "extract",
            [](PyExtractor& self, nb::handle blob, PyMat& out, int type) {
                out = self.extract(blob, type);
                return 0;
            },
            "blob"_a, "out"_a, "type"_a = 0)
        .def("extract_all",
             [](PyExtractor& self, const nb::iterable& blobs) { return self.extract_all(nb::list(blobs)); })
        .def("extract_on_device", &PyExtractor::extract_on_device)
        .def("forecast", &PyExtractor::forecast)
        .def("set_profile", &PyExtractor::set_profile)
        .def("profile", &PyExtractor::profile)
        .def("set_light_mode", &PyExtractor::set_light_mode)
        .def("clear", &PyExtractor::clear);
}

}  // namespace

void bind_net(nb::module_& module) {
    bind_records(module);
    bind_extractor(module);
    static const PyType_Slot slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(PyNet::traverse)}, {0, nullptr}};
    const auto clear = [](PyNet& self) { self.use([](Net& net) { net.clear(); }); };
    const auto same = [](const auto& item) { return item; };
    nb::class_<PyNet>(module, "Net", nb::type_slots(slots))
        .def(nb::init<>())
        .def("__enter__", [](nb::pointer_and_handle<PyNet> self) { return nb::borrow(self.h); })
        .def("__exit__", [clear](PyNet& self, const nb::args& /*exception*/) { clear(self); })
        .def_rw("opt", &PyNet::opt)
        .def("set_vulkan_device", [](PyNet& self, int index) { self.opt.device_index = index; })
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
             [](PyNet& self) { return self.use([](const Net& net) { return new PyExtractor(net); }); })
        .def("input_indexes", listing(&Net::input_indexes, same))
        .def("output_indexes", listing(&Net::output_indexes, same))
        .def("input_names", listing(&Net::input_names, to_str))
        .def("output_names", listing(&Net::output_names, to_str))
        .def("blobs", listing(&Net::blobs, same))
        .def("layers", listing(&Net::layers, [](const Layer* layer) { return layer_object(*layer); }));
}

}  // namespace dunnock::python
