#include <nanobind/stl/vector.h>

#include <map>

#include "bindings.h"
#include "core/shape.h"
#include "key.h"
#include "turns.h"

namespace dunnock::python {
namespace {

class PyExtractor {
public:
    explicit PyExtractor(Extractor extractor) : extractor_(std::move(extractor)) {}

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

nb::list shapes_of(const Forecast& forecast) {
    nb::list shapes;
    for (const Mat& mat : forecast.shapes) {
        const Shape shape = mat.n > 1 ? Shape::of(mat).inserting(0, mat.n) : Shape::of(mat);
        shapes.append(shape.empty() ? nb::object(nb::none())
                                    : nb::tuple(nb::cast(std::vector<int>(shape.begin(), shape.end()))));
    }
    return shapes;
}

}  // namespace

nb::object to_python(Extractor extractor) {
    return nb::cast(new PyExtractor(std::move(extractor)), nb::rv_policy::take_ownership);
}

void bind_extractor(nb::module_& module) {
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
    const auto ignore = [](const PyExtractor& /*self*/, nb::handle /*hint*/) {};
    nb::class_<PyExtractor>(module, "Extractor", "One inference: feed blobs with input, then extract others.")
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
        .def("set_light_mode", &PyExtractor::set_light_mode, "enable"_a)
        .def("set_blob_allocator", ignore, "allocator"_a.none())
        .def("set_workspace_allocator", ignore, "allocator"_a.none())
        .def("set_kvcache_allocator", ignore, "allocator"_a.none())
        .def("set_kvcache_max_seqlen_hint", ignore)
        .def("clear", &PyExtractor::clear);
}

}  // namespace dunnock::python
