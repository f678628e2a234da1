// ncnn's free functions on Mats.
#include "bindings.h"
#include "dunnock/image.h"

namespace dunnock::python {
namespace {

// Defines function(src, dst, args..., opt) as it is, and also with the result returned.
template <typename... Args, typename Function, typename... Names>
void def_both_forms(nb::module_& module, const char* name, Function function, const char* doc, Names... names) {
    const auto returning = [function](nb::handle src, Args... args, const PyOption* opt) {
        static const Option defaults;
        const PyMat source = to_mat(src);
        const Option option = opt != nullptr ? *opt : defaults;
        PyMat result;
        without_gil([&] { function(source.mat, result.mat, args..., option); });
        if (result.mat.empty()) finish(Status::failed);
        if (result.mat.refcount == nullptr) result.owner = source.owner;
        return result;
    };
    module.def(name, returning, "src"_a, names..., "opt"_a = nb::none(), doc);
    module.def(
        name,
        [returning](nb::handle src, PyMat& dst, Args... args, const PyOption* opt) {
            dst = returning(src, args..., opt);
        },
        "src"_a, "dst"_a, names..., "opt"_a = nb::none(), doc);
}

}  // namespace

void bind_mat_functions(nb::module_& module) {
    nb::enum_<BorderType>(module, "BorderType", nb::is_arithmetic(), "What copy_make_border puts past the edges.")
        .value("BORDER_CONSTANT", BORDER_CONSTANT)
        .value("BORDER_REPLICATE", BORDER_REPLICATE)
        .value("BORDER_REFLECT", BORDER_REFLECT);

    def_both_forms<int, int, int, int, int, float>(module, "copy_make_border", copy_make_border,
                                                   "Pads the rows and columns.", "top"_a, "bottom"_a, "left"_a,
                                                   "right"_a, "type"_a, "v"_a);
    def_both_forms<int, int, int, int, int, int, int, float>(
        module, "copy_make_border_3d", copy_make_border_3d, "Also pads the channels of rank 3, or the depth of rank 4.",
        "top"_a, "bottom"_a, "left"_a, "right"_a, "front"_a, "behind"_a, "type"_a, "v"_a);
    def_both_forms<int, int, int, int>(module, "copy_cut_border", copy_cut_border, "Removes rows and columns.", "top"_a,
                                       "bottom"_a, "left"_a, "right"_a);
    def_both_forms<int, int>(module, "resize_nearest", resize_nearest, "Resizes as Interp's nearest mode.", "w"_a,
                             "h"_a);
    def_both_forms<int, int>(module, "resize_bilinear", resize_bilinear, "Resizes as Interp's bilinear mode.", "w"_a,
                             "h"_a);
    def_both_forms<int, int>(module, "resize_bicubic", resize_bicubic, "Resizes as Interp's bicubic mode.", "w"_a,
                             "h"_a);
    def_both_forms<int>(module, "convert_packing", convert_packing, "Changes nothing, since a Mat is never packed.",
                        "elempack"_a);
    def_both_forms<>(module, "flatten", flatten, "The same elements at rank 1.");
    def_both_forms<>(module, "cast_float32_to_float16", cast_float32_to_float16, "Rounds to nearest.");
    def_both_forms<>(module, "cast_float16_to_float32", cast_float16_to_float32, "Widens exactly.");
    def_both_forms<>(module, "cast_int8_to_float32", cast_int8_to_float32, "Widens, with no scale.");
    def_both_forms<>(module, "cast_float32_to_bfloat16", cast_float32_to_bfloat16, "Rounds to nearest.");
    def_both_forms<>(module, "cast_bfloat16_to_float32", cast_bfloat16_to_float32, "Widens exactly.");
    def_both_forms<PyMat>(
        module, "quantize_to_int8",
        [](const Mat& src, Mat& dst, const PyMat& scales, const Option& opt) {
            quantize_to_int8(src, dst, scales.mat, opt);
        },
        "Multiplies by one scale, or one for each index of the first axis, and rounds to -127..127.", "scale_data"_a);
}

}  // namespace dunnock::python
