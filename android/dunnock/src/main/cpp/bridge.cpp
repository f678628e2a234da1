#include "bridge.h"

namespace dunnock::jni {

void throw_to_java(JNIEnv* env, const Status& status) {
    // Each of these steps leaves an exception of its own when it fails.
    if (env->ExceptionCheck()) return;
    jclass type = env->FindClass("dunnock/DunnockException");
    if (type == nullptr) return;
    jmethodID constructor = env->GetMethodID(type, "<init>", "(I[B)V");
    if (constructor == nullptr) return;
    jbyteArray message = bytes_of(env, status.message());
    if (message == nullptr) return;
    jobject exception = env->NewObject(type, constructor, static_cast<jint>(status), message);
    if (exception != nullptr) env->Throw(static_cast<jthrowable>(exception));
}

std::string text_of(JNIEnv* env, jbyteArray bytes) {
    const jsize length = env->GetArrayLength(bytes);
    std::string text(length, '\0');
    env->GetByteArrayRegion(bytes, 0, length, reinterpret_cast<jbyte*>(text.data()));
    return text;
}

jbyteArray bytes_of(JNIEnv* env, const std::string& text) {
    const auto length = static_cast<jsize>(text.size());
    jbyteArray bytes = env->NewByteArray(length);
    if (bytes != nullptr) env->SetByteArrayRegion(bytes, 0, length, reinterpret_cast<const jbyte*>(text.data()));
    return bytes;
}

Mat wrap(JNIEnv* env, jobject buffer, jintArray layout) {
    std::array<jint, 6> numbers{};
    env->GetIntArrayRegion(layout, 0, numbers.size(), numbers.data());
    const auto [rank, batch, w, h, d, c] = numbers;
    void* data = env->GetDirectBufferAddress(buffer);
    Mat mat = rank == 1   ? Mat(w, data)
              : rank == 2 ? Mat(w, h, data)
              : rank == 3 ? Mat(w, h, c, data)
                          : Mat(w, h, d, c, data);
    if (!mat.empty()) mat.n = batch;
    return mat;
}

void describe(JNIEnv* env, const Mat& mat, jintArray layout) {
    using Layout = std::array<jint, 6>;
    const Layout numbers = mat.empty() ? Layout{1, 1, 0, 1, 1, 1} : Layout{mat.dims, mat.n, mat.w, mat.h, mat.d, mat.c};
    env->SetIntArrayRegion(layout, 0, numbers.size(), numbers.data());
}

DUNNOCK_JNI(jlong, address, jobject buffer) { return handle_of(env->GetDirectBufferAddress(buffer)); }

}  // namespace dunnock::jni
