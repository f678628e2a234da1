// Frame.java and Letterbox.java.
#include <cstring>

#include "bridge.h"

namespace dunnock::jni {
namespace {

using PlacementNumbers = std::array<jint, 7>;

}  // namespace

LetterboxCall::LetterboxCall(JNIEnv* env, jintArray settings, jfloatArray values, jobject out, jintArray layout)
    : env_(env), out_(env->GetDirectBufferAddress(out)), layout_(layout), tensor_(wrap(env, out, layout)) {
    std::array<jint, 7> numbers{};
    env->GetIntArrayRegion(settings, 0, numbers.size(), numbers.data());
    env->GetFloatArrayRegion(values, 0, values_.size(), values_.data());
    const auto [w, h, format, orientation, keep_aspect, centred, multiple] = numbers;
    option_.w = w, option_.h = h, option_.format = format, option_.orientation = orientation;
    option_.keep_aspect = keep_aspect != 0, option_.centred = centred != 0, option_.multiple = multiple;
    option_.pad = values_[0], option_.mean = &values_[1], option_.norm = &values_[5];
}

void LetterboxCall::finish(jintArray placement) {
    if (tensor_.data != out_) std::memcpy(out_, tensor_.data, tensor_.total() * tensor_.elemsize);
    describe(env_, tensor_, layout_);
    const auto [left, top, w, h, upright_w, upright_h, orientation] = placement_;
    const PlacementNumbers numbers{left, top, w, h, upright_w, upright_h, orientation};
    env_->SetIntArrayRegion(placement, 0, numbers.size(), numbers.data());
}

DUNNOCK_JNI(void, letterboxPlanes, jobject first, jobject u, jobject v, jintArray geometry, jintArray settings,
            jfloatArray values, jobject out, jintArray layout, jintArray placement) {
    std::array<jint, 6> numbers{};
    env->GetIntArrayRegion(geometry, 0, numbers.size(), numbers.data());
    const auto [format, w, h, stride, chroma_stride, chroma_step] = numbers;
    const auto bytes = [&](jobject plane) { return static_cast<unsigned char*>(env->GetDirectBufferAddress(plane)); };
    const Image image = u == nullptr
                            ? Image::pixels(bytes(first), format, w, h, stride)
                            : Image::yuv420(bytes(first), bytes(u), bytes(v), w, h, stride, chroma_stride, chroma_step);
    LetterboxCall(env, settings, values, out, layout).run(placement, [&](auto&&... rest) {
        return letterbox(image, rest...);
    });
}

DUNNOCK_JNI(void, mapBox, jintArray placement, jboolean stored, jfloatArray box) {
    PlacementNumbers numbers{};
    std::array<jfloat, 4> corners{};
    env->GetIntArrayRegion(placement, 0, numbers.size(), numbers.data());
    env->GetFloatArrayRegion(box, 0, corners.size(), corners.data());
    const auto [left, top, w, h, upright_w, upright_h, orientation] = numbers;
    const Placement where{left, top, w, h, upright_w, upright_h, orientation};
    const Placement::Box from{corners[0], corners[1], corners[2], corners[3]};
    const Placement::Box to = stored ? where.to_stored(from) : where.to_upright(from);
    corners = {to.x0, to.y0, to.x1, to.y1};
    env->SetFloatArrayRegion(box, 0, corners.size(), corners.data());
}

}  // namespace dunnock::jni
