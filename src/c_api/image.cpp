#include "dunnock/image.h"

#include "c_api/boundary.h"

namespace dunnock::c_api {
namespace {

static_assert(int{DUNNOCK_PIXEL_RGB} == Mat::PIXEL_RGB && int{DUNNOCK_PIXEL_BGR} == Mat::PIXEL_BGR &&
              int{DUNNOCK_PIXEL_GRAY} == Mat::PIXEL_GRAY && int{DUNNOCK_PIXEL_RGBA} == Mat::PIXEL_RGBA &&
              int{DUNNOCK_PIXEL_BGRA} == Mat::PIXEL_BGRA);

Image image_from(const dunnock_image* image) {
    const auto [format, w, h, data, stride, u, v, chroma_stride, chroma_step] = given(image, "the image");
    switch (format) {
        case DUNNOCK_PIXEL_YUV420: return Image::yuv420(data, u, v, w, h, stride, chroma_stride, chroma_step);
        case DUNNOCK_PIXEL_NV21: return Image::nv21(data, w, h, stride);
        case DUNNOCK_PIXEL_NV12: return Image::nv12(data, w, h, stride);
        default: return Image::pixels(data, format, w, h, stride);
    }
}

dunnock_status move_box(const dunnock_placement* placement, float* box,
                        Placement::Box (Placement::*move)(Placement::Box) const) {
    return call([&] {
        const auto [left, top, w, h, upright_w, upright_h, orientation] = given(placement, "the placement");
        if (box == nullptr) refuse_null("the box");
        require(w > 0 && h > 0 && upright_w > 0 && upright_h > 0 && orientation >= 1 && orientation <= 8,
                "the placement is not one that dunnock_mat_letterbox gave");
        const Placement place{left, top, w, h, upright_w, upright_h, orientation};
        const Placement::Box moved = (place.*move)({box[0], box[1], box[2], box[3]});
        box[0] = moved.x0, box[1] = moved.y0, box[2] = moved.x1, box[3] = moved.y1;
    });
}

}  // namespace
}  // namespace dunnock::c_api

using namespace dunnock;
using namespace dunnock::c_api;

dunnock_status dunnock_mat_from_pixels(dunnock_mat* mat, const dunnock_image* image, int format, int w, int h) {
    dunnock_letterbox_option option;
    dunnock_letterbox_defaults(&option, w, h);
    option.format = format, option.keep_aspect = 0;
    return dunnock_mat_letterbox(mat, image, &option, nullptr);
}

dunnock_status dunnock_letterbox_defaults(dunnock_letterbox_option* option, int w, int h) {
    return call([&] {
        const LetterboxOption o;
        given(option, "the option") = {w,         h,          o.format, o.orientation, o.keep_aspect,
                                       o.centred, o.multiple, o.pad,    o.mean,        o.norm};
    });
}

dunnock_status dunnock_mat_letterbox(dunnock_mat* mat, const dunnock_image* image,
                                     const dunnock_letterbox_option* option, dunnock_placement* placement) {
    return call([&] {
        const auto [w, h, format, orientation, keep_aspect, centred, multiple, pad, mean, norm] =
            given(option, "the option");
        LetterboxOption wanted;
        wanted.w = w, wanted.h = h, wanted.format = format, wanted.orientation = orientation;
        wanted.keep_aspect = keep_aspect != 0, wanted.centred = centred != 0, wanted.multiple = multiple;
        wanted.pad = pad, wanted.mean = mean, wanted.norm = norm;
        Placement p;
        Status status = letterbox(image_from(image), wanted, given(mat, "the Mat").value, &p);
        if (status == Status::ok && placement != nullptr) {
            *placement = {p.left, p.top, p.w, p.h, p.upright_w, p.upright_h, p.orientation};
        }
        return status;
    });
}

dunnock_status dunnock_box_to_upright(const dunnock_placement* placement, float box[4]) {
    return move_box(placement, box, &Placement::to_upright);
}

dunnock_status dunnock_box_to_stored(const dunnock_placement* placement, float box[4]) {
    return move_box(placement, box, &Placement::to_stored);
}
