// Assets.java and Bitmaps.java.
#include <android/asset_manager_jni.h>

#include "bridge.h"

namespace dunnock::jni {

DUNNOCK_JNI(void, loadAssets, jlong handle, jobject manager, jbyteArray graph, jbyteArray weights) {
    Net& net = object_at<Net>(handle);
    AAssetManager* assets = AAssetManager_fromJava(env, manager);
    call(env, [&] {
        const Status status = net.load_param(assets, text_of(env, graph).c_str());
        return status != Status::ok ? status : net.load_model(assets, text_of(env, weights).c_str());
    });
}

DUNNOCK_JNI(void, letterboxBitmap, jobject bitmap, jintArray settings, jfloatArray values, jobject out,
            jintArray layout, jintArray placement) {
    LetterboxCall(env, settings, values, out, layout).run(placement, [&](auto&&... rest) {
        return letterbox(env, bitmap, rest...);
    });
}

DUNNOCK_JNI(void, drawBitmap, jobject data, jintArray layout, jint format, jobject bitmap) {
    call(env, [&] { return wrap(env, data, layout).to_android_bitmap(env, bitmap, format); });
}

}  // namespace dunnock::jni
