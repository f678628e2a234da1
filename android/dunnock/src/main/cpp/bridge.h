#pragma once

#include <jni.h>

#include <array>
#include <cstdint>
#include <new>
#include <string>

#include "dunnock/image.h"
#include "dunnock/net.h"

// Native.java declares these functions. Its callers have checked every size, and keep each handle alive.
#define DUNNOCK_JNI(result, name, ...) \
    extern "C" JNIEXPORT result JNICALL Java_dunnock_Native_##name([[maybe_unused]] JNIEnv* env, jclass, __VA_ARGS__)

namespace dunnock::jni {

void throw_to_java(JNIEnv* env, const Status& status);

// `work` gives a Status, whose failure becomes a DunnockException.
template <typename Work>
void call(JNIEnv* env, Work work) noexcept {
    try {
        if (const Status status = work(); status != Status::ok) throw_to_java(env, status);
    } catch (const std::bad_alloc&) {
        throw_to_java(env, {Status::out_of_memory, "out of memory"});
    }
}

template <typename T>
T& object_at(jlong handle) {
    return *reinterpret_cast<T*>(static_cast<std::intptr_t>(handle));  // NOLINT(performance-no-int-to-ptr)
}

inline jlong handle_of(const void* pointer) { return reinterpret_cast<std::intptr_t>(pointer); }

// Text crosses as UTF-8 bytes, because JNI's own strings are in another encoding.
std::string text_of(JNIEnv* env, jbyteArray bytes);
jbyteArray bytes_of(JNIEnv* env, const std::string& text);

// A layout is the rank, the batch, and then w, h, d and c.
Mat wrap(JNIEnv* env, jobject buffer, jintArray layout);
void describe(JNIEnv* env, const Mat& mat, jintArray layout);

// Runs Letterbox.java's request, whose arrays it reads and fills.
class LetterboxCall {
public:
    LetterboxCall(JNIEnv* env, jintArray settings, jfloatArray values, jobject out, jintArray layout);

    // `draw` takes the option, the tensor and the placement.
    template <typename Draw>
    void run(jintArray placement, Draw draw) {
        call(env_, [&] {
            Status status = draw(option_, tensor_, &placement_);
            if (status == Status::ok) finish(placement);
            return status;
        });
    }

private:
    void finish(jintArray placement);

    JNIEnv* env_;
    void* out_;
    jintArray layout_;
    std::array<jfloat, 9> values_{};  // the pad, four means and four norms
    Mat tensor_;
    LetterboxOption option_;
    Placement placement_;
};

}  // namespace dunnock::jni
