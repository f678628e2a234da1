#include <memory>

#include "bindings.h"
#include "core/shape.h"
#include "weights.h"

namespace dunnock::python {
namespace {

// Mats for the engine, with whatever owns their memory.
struct HeldMats {
    explicit HeldMats(nb::handle source) {
        const bool several = nb::isinstance<nb::list>(source) || nb::isinstance<nb::tuple>(source);
        for (const nb::handle item : several ? nb::tuple(source) : nb::make_tuple(source)) {
            PyMat held = to_mat(item);
            mats.push_back(std::move(held.mat));
            owners.push_back(std::move(held.owner));
        }
    }

    std::vector<Mat> mats;
    std::vector<nb::object> owners;
};

struct WeightsFromMats : PyModelBin {
    explicit WeightsFromMats(nb::handle weights) : held(weights), bin(held.mats.data(), held.mats.size()) {
        source = &bin;
    }

    HeldMats held;
    ModelBinFromMatArray bin;
};

struct WeightsFromReader : PyModelBin {
    explicit WeightsFromReader(nb::object from) : object(std::move(from)), reader(object), bin(reader) {
        source = &bin;
    }

    nb::object object;
    PyReader reader;
    ModelBinFromDataReader bin;
};

const ModelBin& source_of(const PyModelBin& weights) {
    require(weights.source != nullptr, "this ModelBin was only valid during load_model");
    return *weights.source;
}

PyMat load(const PyModelBin& self, const nb::args& args, const nb::kwargs& kwargs) {
    std::vector<int> extents;
    for (const nb::handle arg : args) extents.insert(extents.begin(), nb::cast<int>(nb::int_(arg)));
    if (kwargs.contains("type")) extents.insert(extents.begin(), nb::cast<int>(nb::int_(kwargs["type"])));
    if (extents.size() < 2 || extents.size() > 5) throw nb::type_error("load takes 1 to 4 extents and then the type");
    const Shape shape(std::span<const int>(extents).subspan(1));
    Mat array = source_of(self).load(shape.w(), shape.h(), shape.d(), shape.c(), extents[0]);
    require(!array.empty(), "the weights do not hold another array of {}", shape);
    array.dims = shape.rank();
    return {array.refcount != nullptr ? array : array.clone(), {}};
}

nb::object get_parameter(const ParamDict& self, int id, nb::handle fallback) {
    nb::object value;
    if (!self.has(id)) {
        value = nb::borrow(fallback);
    } else if (nb::isinstance<nb::str>(fallback)) {
        value = to_str(self.get(id, std::string()));
    } else if (PySequence_Check(fallback.ptr()) != 0 || nb::isinstance<PyMat>(fallback)) {
        value = nb::cast(PyMat{self.get(id, Mat()), {}});
    } else {
        value = PyIndex_Check(fallback.ptr()) != 0 ? nb::cast(self.get(id, 0)) : nb::cast(self.get(id, 0.0F));
    }
    const std::string fault = self.take_fault();
    require(fault.empty(), "{}", fault);
    return value;
}

void set_parameter(ParamDict& self, int id, nb::handle value) {
    require(id >= 0 && id < ParamDict::max_ids, "parameter ids run from 0 to {}, not {}", ParamDict::max_ids - 1, id);
    if (nb::isinstance<nb::str>(value)) return self.set(id, from_str(value));
    const bool several = nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value);
    const PyMat held = to_mat(several ? nb::module_::import_("numpy").attr("array")(value) : value);
    // An array of floats would be taken for untyped words.
    if (held.mat.total() == 1 && !held.mat.empty() && held.mat.type == DataType::float32)
        return self.set(id, held.mat[0]);
    self.set(id, held.mat);
}

// A built-in layer on its own. It keeps the GIL, which is what stops it being reloaded while it runs.
struct LoneLayer {
    std::unique_ptr<Layer> layer;
};

// `target` is a Mat or a list of them.
void deliver(const std::vector<Mat>& results, const std::vector<nb::object>& owners, nb::handle target) {
    const nb::tuple items = nb::isinstance<PyMat>(target) ? nb::make_tuple(target) : nb::tuple(target);
    for (std::size_t i = 0; i < std::min(results.size(), items.size()); ++i) {
        if (!nb::isinstance<PyMat>(items[i])) throw nb::type_error("results go into a Mat or a list of Mats");
        nb::cast<PyMat&>(items[i]) = {results[i], i < owners.size() ? owners[i] : nb::object()};
    }
}

int forward(const LoneLayer& self, nb::handle bottom, nb::handle top, const PyOption& opt) {
    const HeldMats in(bottom);
    std::vector<Mat> out(nb::isinstance<PyMat>(top) ? 1 : nb::len(top));
    require(!out.empty(), "the list of top blobs needs a Mat for each output");
    finish(self.layer->forward(in.mats, out, opt));
    deliver(out, {}, top);
    return 0;
}

int forward_inplace(const LoneLayer& self, nb::handle blobs, const PyOption& opt) {
    HeldMats held(blobs);
    finish(self.layer->forward_inplace(held.mats, opt));
    deliver(held.mats, held.owners, blobs);
    return 0;
}

LoneLayer create(nb::handle type) {
    int index = -1;
    LoneLayer made{
        std::unique_ptr<Layer>(nb::try_cast(type, index) ? create_layer(index) : create_layer(from_str(type).c_str()))};
    require(made.layer != nullptr, "there is no built-in layer {}", nb::repr(type).c_str());
    return made;
}

}  // namespace

void bind_layer(nb::module_& module) {
    nb::class_<ParamDict>(module, "ParamDict")
        .def(nb::init<>())
        .def("type", [](const ParamDict& self, int id) { return static_cast<int>(self.type(id)); })
        .def("get", get_parameter)
        .def("set", set_parameter);

    nb::class_<PyModelBin>(module, "ModelBin").def("load", load);
    nb::class_<WeightsFromMats, PyModelBin>(module, "ModelBinFromMatArray").def(nb::init<nb::handle>());
    nb::class_<WeightsFromReader, PyModelBin>(module, "ModelBinFromDataReader").def(nb::init<nb::object>());

    const auto nothing_to_do = [](const LoneLayer& /*self*/, const PyOption& /*opt*/) { return 0; };
    nb::class_<LoneLayer>(module, "BuiltinLayer")
        .def("load_param",
             [](LoneLayer& self, const ParamDict& params) { return finish(self.layer->load_param(params)); })
        .def("load_model", [](LoneLayer& self,
                              const PyModelBin& weights) { return finish(self.layer->load_model(source_of(weights))); })
        .def("create_pipeline", nothing_to_do)
        .def("destroy_pipeline", nothing_to_do)
        .def("forward", forward)
        .def("forward_inplace", forward_inplace)
        .def_prop_ro("type", [](const LoneLayer& self) { return to_str(self.layer->type); })
        .def_prop_ro("typeindex", [](const LoneLayer& self) { return self.layer->typeindex; })
        .def_prop_ro("one_blob_only", [](const LoneLayer& self) { return self.layer->one_blob_only; })
        .def_prop_ro("support_inplace", [](const LoneLayer& self) { return self.layer->support_inplace; });
    module.def("create_layer", create).def("layer_to_index", layer_to_index);
}

}  // namespace dunnock::python
