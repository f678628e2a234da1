#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "weights.h"

namespace dunnock::python {
namespace {

void describe(nb::handle object, const Layer& layer) {
    object.attr("type") = to_str(layer.type);
    object.attr("name") = to_str(layer.name);
    object.attr("typeindex") = layer.typeindex;
    object.attr("bottoms") = layer.bottoms;
    object.attr("tops") = layer.tops;
}

nb::object layer_class() { return nb::module_::import_("dunnock._layer").attr("Layer"); }

int code_of(nb::handle result) {
    int code = 0;
    require(result.is_none() || (!nb::isinstance<nb::bool_>(result) && nb::try_cast(result, code, false)),
            "a layer's methods return 0 for success, but this one returned a {}; results go into the top blobs",
            nb::inst_name(result).c_str());
    return code;
}

nb::object option_object(const Option& opt) { return nb::cast(PyOption{opt, {}, {}}); }

// Python may keep or change whatever it is given, so it gets copies.
Mat private_copy(const Mat& mat) {
    Mat copy = mat.clone();
    if (copy.empty() && !mat.empty()) throw std::bad_alloc();
    return copy;
}

Mat result_of(nb::handle top) {
    const PyMat result = to_mat(top);
    return result.owner ? private_copy(result.mat) : result.mat;
}

// Forwards each call to an instance of a Python subclass of dunnock.Layer.
class PythonLayer final : public Layer {
public:
    explicit PythonLayer(const Registration& registration)
        : object_(registration.creator()), destroyer_(registration.destroyer) {
        require(nb::isinstance(object_, layer_class()), "its creator must return a dunnock.Layer, not a {}",
                nb::inst_name(object_).c_str());
    }

    ~PythonLayer() override {
        const nb::gil_scoped_acquire gil;
        if (!destroyer_.is_none()) call_at_teardown([&] { destroyer_(object_); });
        object_.reset();
        destroyer_.reset();
    }

    const nb::object& object() const { return object_; }

    int load_param(const ParamDict& params) override {
        return configure([&] {
            describe(object_, *this);
            return object_.attr("load_param")(nb::cast(params, nb::rv_policy::copy));
        });
    }

    int load_model(const ModelBin& weights) override {
        return configure([&] {
            const LentWeights lent(weights);
            return object_.attr("load_model")(lent.object());
        });
    }

    int create_pipeline(const Option& opt) override {
        return configure([&] { return object_.attr("create_pipeline")(option_object(opt)); });
    }

    int destroy_pipeline(const Option& opt) override {
        const nb::gil_scoped_acquire gil;
        call_at_teardown([&] { object_.attr("destroy_pipeline")(option_object(opt)); });
        return 0;
    }

    int forward(const Mat& in, Mat& out, const Option& opt) const override {
        return call_python([&] {
            const nb::object top = nb::cast(PyMat{});
            const int code = code_of(object_.attr("forward")(PyMat{private_copy(in), {}}, top, option_object(opt)));
            out = result_of(top);
            return code;
        });
    }

    int forward(const std::vector<Mat>& in, std::vector<Mat>& out, const Option& opt) const override {
        std::vector<Mat> copies(in.size());
        std::transform(in.begin(), in.end(), copies.begin(), private_copy);
        return call_python([&] {
            const nb::list results = to_list(out);
            const int code = code_of(object_.attr("forward")(to_list(copies), results, option_object(opt)));
            out.clear();
            for (const nb::handle top : nb::tuple(results)) out.push_back(result_of(top));
            return code;
        });
    }

private:
    // Any stage of loading may set the flags.
    template <typename Call>
    int configure(Call call) {
        return call_python([&] {
            const int code = code_of(call());
            one_blob_only = static_cast<bool>(nb::bool_(object_.attr("one_blob_only")));
            support_batch = static_cast<bool>(nb::bool_(object_.attr("support_batch")));
            return code;
        });
    }

    template <typename Call>
    void call_at_teardown(Call call) {
        const nb::error_scope pending;
        try {
            call();
        } catch (nb::python_error& error) {
            error.discard_as_unraisable(object_);
        }
    }

    nb::object object_, destroyer_;
};

}  // namespace

Layer* create_python_layer(void* registration) {
    return call_python([&] { return new PythonLayer(*static_cast<const Registration*>(registration)); });
}

nb::object layer_object(const Layer& layer) {
    if (const auto* custom = dynamic_cast<const PythonLayer*>(&layer)) return custom->object();
    nb::object description = layer_class()();
    describe(description, layer);
    return description;
}

}  // namespace dunnock::python
