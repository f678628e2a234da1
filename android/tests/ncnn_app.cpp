// The native half of an Android app that was written for ncnn. AndroidTest.java calls it.
#include <android/asset_manager_jni.h>

#include "net.h"

#define APP_FUNCTION(result, name, ...) \
    extern "C" JNIEXPORT result Java_dunnock_AndroidTest_##name(JNIEnv* env, jclass, __VA_ARGS__)

namespace {

jfloatArray array_of(JNIEnv* env, const ncnn::Mat& mat) {
    const auto count = static_cast<jsize>(mat.total());
    jfloatArray values = env->NewFloatArray(count);
    if (count > 0) env->SetFloatArrayRegion(values, 0, count, static_cast<const float*>(mat.data));
    return values;
}

// The output of a model with one input, for the input 1, 2.
jfloatArray run(JNIEnv* env, const ncnn::Net& net) {
    if (net.input_indexes().empty()) return array_of(env, {});
    ncnn::Mat in(2), out;
    in[0] = 1, in[1] = 2;
    ncnn::Extractor extractor = net.create_extractor();
    extractor.input(net.input_indexes()[0], in);
    extractor.extract(net.output_indexes()[0], out);
    return array_of(env, out);
}

}  // namespace

APP_FUNCTION(jfloatArray, runByPath, jobject manager, jboolean binary) {
    AAssetManager* assets = manager != nullptr ? AAssetManager_fromJava(env, manager) : nullptr;
    ncnn::Net net;
    binary ? net.load_param_bin(assets, "graph") : net.load_param(assets, "graph");
    net.load_model(assets, "weights");
    return run(env, net);
}

// One asset holds the graph and then the weights.
APP_FUNCTION(jfloatArray, runOpenAsset, jobject manager, jboolean binary) {
    AAsset* asset = AAssetManager_open(AAssetManager_fromJava(env, manager), "both", AASSET_MODE_STREAMING);
    ncnn::Net net;
    binary ? net.load_param_bin(asset) : net.load_param(asset);
    net.load_model(asset);
    if (asset != nullptr) AAsset_close(asset);
    return run(env, net);
}

// `numbers` are the arguments after the type, and their count picks the function.
APP_FUNCTION(jfloatArray, fromBitmap, jobject bitmap, jint type, jintArray numbers) {
    using ncnn::Mat;
    const jsize count = env->GetArrayLength(numbers);
    jint n[6] = {};
    env->GetIntArrayRegion(numbers, 0, count, n);
    switch (count) {
        case 0: return array_of(env, Mat::from_android_bitmap(env, bitmap, type));
        case 2: return array_of(env, Mat::from_android_bitmap_resize(env, bitmap, type, n[0], n[1]));
        case 4: return array_of(env, Mat::from_android_bitmap_roi(env, bitmap, type, n[0], n[1], n[2], n[3]));
        default:
            return array_of(env,
                            Mat::from_android_bitmap_roi_resize(env, bitmap, type, n[0], n[1], n[2], n[3], n[4], n[5]));
    }
}
