// Net.java and Extractor.java.
#include <cstring>

#include "bridge.h"

namespace dunnock::jni {
namespace {

// Java learns a result's shape first, and then offers memory for it.
struct Run {
    Extractor extractor;
    Mat result;
};

}  // namespace

DUNNOCK_JNI(jlong, createNet, jint backend, jint precision, jint threads) {
    Net* net = nullptr;
    call(env, [&] {
        net = new Net;
        net->opt.backend = static_cast<Backend>(backend);
        net->opt.precision = static_cast<Precision>(precision);
        if (threads > 0) net->opt.num_threads = threads;
        return Status();
    });
    return handle_of(net);
}

DUNNOCK_JNI(void, destroyNet, jlong net) { delete &object_at<Net>(net); }

DUNNOCK_JNI(void, loadFiles, jlong handle, jbyteArray graph, jbyteArray weights) {
    Net& net = object_at<Net>(handle);
    call(env, [&] {
        const Status status = net.load_param(text_of(env, graph).c_str());
        return status != Status::ok ? status : net.load_model(text_of(env, weights).c_str());
    });
}

DUNNOCK_JNI(void, loadBuffers, jlong handle, jobject graph, jobject weights) {
    Net& net = object_at<Net>(handle);
    call(env, [&] {
        const Status status = net.load_param_mem(static_cast<const char*>(env->GetDirectBufferAddress(graph)),
                                                 env->GetDirectBufferCapacity(graph));
        return status != Status::ok
                   ? status
                   : net.load_model_mem(env->GetDirectBufferAddress(weights), env->GetDirectBufferCapacity(weights));
    });
}

DUNNOCK_JNI(jbyteArray, names, jlong handle, jboolean outputs) {
    const Net& net = object_at<Net>(handle);
    jbyteArray names = nullptr;
    call(env, [&] {
        std::string lines;
        for (const char* name : outputs ? net.output_names() : net.input_names()) lines.append(name).append("\n");
        names = bytes_of(env, lines);
        return Status();
    });
    return names;
}

DUNNOCK_JNI(jlong, createExtractor, jlong net) {
    Run* run = nullptr;
    call(env, [&] {
        run = new Run{object_at<Net>(net).create_extractor(), {}};
        return Status();
    });
    return handle_of(run);
}

DUNNOCK_JNI(void, destroyExtractor, jlong run) { delete &object_at<Run>(run); }

DUNNOCK_JNI(void, input, jlong run, jbyteArray name, jobject data, jintArray layout) {
    call(env, [&] { return object_at<Run>(run).extractor.input(text_of(env, name).c_str(), wrap(env, data, layout)); });
}

DUNNOCK_JNI(void, extract, jlong handle, jbyteArray name, jintArray layout, jobject /*inputs*/) {
    Run& run = object_at<Run>(handle);
    call(env, [&] {
        Status status = run.extractor.extract(text_of(env, name).c_str(), run.result);
        if (status == Status::ok) describe(env, run.result, layout);
        return status;
    });
}

DUNNOCK_JNI(void, takeResult, jlong run, jobject out) {
    const Mat result = std::move(object_at<Run>(run).result);
    if (result.empty()) return;
    std::memcpy(env->GetDirectBufferAddress(out), result.data, result.total() * result.n * result.elemsize);
}

}  // namespace dunnock::jni
