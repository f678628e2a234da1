// The NDK's assets, bitmaps and log, over the mock Java classes beside this file.
#include <android/asset_manager_jni.h>
#include <android/bitmap.h>
#include <android/log.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <iterator>
#include <mutex>
#include <string>
#include <utility>

struct AAssetManager {
    std::string folder;
};

struct AAsset {
    std::string bytes;
    std::size_t position = 0;
};

namespace {

std::atomic<int> held{0};  // open assets and locked bitmaps
std::mutex log_mutex;
std::string log_lines;

jfieldID field(JNIEnv* env, jobject object, const char* name, const char* type) {
    return env->GetFieldID(env->GetObjectClass(object), name, type);
}

jobject buffer_field(JNIEnv* env, jobject object, const char* name) {
    return env->GetObjectField(object, field(env, object, name, "Ljava/nio/ByteBuffer;"));
}

}  // namespace

AAssetManager* AAssetManager_fromJava(JNIEnv* env, jobject manager) {
    thread_local AAssetManager native;
    jobject folder = buffer_field(env, manager, "folderBytes");
    native.folder.assign(static_cast<char*>(env->GetDirectBufferAddress(folder)), env->GetDirectBufferCapacity(folder));
    return &native;
}

AAsset* AAssetManager_open(AAssetManager* manager, const char* name, int /*mode*/) {
    std::ifstream file(manager->folder + "/" + name, std::ios::binary);
    if (!file) return nullptr;
    ++held;
    return new AAsset{{std::istreambuf_iterator<char>(file), {}}};
}

// It may give fewer bytes than were asked for, and always does.
int AAsset_read(AAsset* asset, void* buffer, std::size_t count) {
    count = asset->bytes.copy(static_cast<char*>(buffer), std::min<std::size_t>(count, 29), asset->position);
    asset->position += count;
    return static_cast<int>(count);
}

off64_t AAsset_seek64(AAsset* asset, off64_t offset, int whence) {
    if (whence != SEEK_SET || offset < 0 || offset > AAsset_getLength64(asset)) return -1;
    asset->position = offset;
    return offset;
}

off64_t AAsset_getLength64(AAsset* asset) { return static_cast<off64_t>(asset->bytes.size()); }

off64_t AAsset_getRemainingLength64(AAsset* asset) {
    return static_cast<off64_t>(asset->bytes.size() - asset->position);
}

void AAsset_close(AAsset* asset) {
    --held;
    delete asset;
}

int AndroidBitmap_getInfo(JNIEnv* env, jobject bitmap, AndroidBitmapInfo* info) {
    const auto get = [&](const char* name) { return env->GetIntField(bitmap, field(env, bitmap, name, "I")); };
    info->width = get("width"), info->height = get("height"), info->stride = get("stride"),
    info->format = get("format");
    return ANDROID_BITMAP_RESULT_SUCCESS;
}

int AndroidBitmap_lockPixels(JNIEnv* env, jobject bitmap, void** address) {
    jobject pixels = buffer_field(env, bitmap, "pixels");
    if (pixels == nullptr) return ANDROID_BITMAP_RESULT_JNI_EXCEPTION;
    *address = env->GetDirectBufferAddress(pixels);
    ++held;
    return ANDROID_BITMAP_RESULT_SUCCESS;
}

int AndroidBitmap_unlockPixels(JNIEnv* /*env*/, jobject /*bitmap*/) {
    --held;
    return ANDROID_BITMAP_RESULT_SUCCESS;
}

int __android_log_write(int priority, const char* tag, const char* text) {
    const std::lock_guard lock(log_mutex);
    log_lines += std::string(1, "??VDIWEF"[priority]) + "/" + tag + ": " + text + "\n";
    return 1;
}

extern "C" JNIEXPORT jint Java_dunnock_AndroidTest_held(JNIEnv* /*env*/, jclass /*type*/) { return held; }

extern "C" JNIEXPORT jstring Java_dunnock_AndroidTest_takeLog(JNIEnv* env, jclass /*type*/) {
    const std::lock_guard lock(log_mutex);
    std::string lines = std::exchange(log_lines, {});
    std::replace_if(
        lines.begin(), lines.end(), [](unsigned char byte) { return byte > 127; }, '?');
    return env->NewStringUTF(lines.c_str());
}
