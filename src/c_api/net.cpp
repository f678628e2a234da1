#include "dunnock/net.h"

#include <climits>

#include "c_api/boundary.h"
#include "core/limits.h"

struct dunnock_net {
    dunnock::Net value;
};

struct dunnock_extractor {
    dunnock::Extractor value;
};

namespace dunnock::c_api {
namespace {

static_assert(Backend{DUNNOCK_BACKEND_AUTO} == Backend::automatic &&
              Backend{DUNNOCK_BACKEND_REFERENCE} == Backend::reference &&
              Backend{DUNNOCK_BACKEND_CPU} == Backend::cpu && Backend{DUNNOCK_BACKEND_VULKAN} == Backend::vulkan &&
              Backend{DUNNOCK_BACKEND_CUDA} == Backend::cuda);
static_assert(Precision{DUNNOCK_PRECISION_FP32} == Precision::fp32 &&
              Precision{DUNNOCK_PRECISION_FP16} == Precision::fp16 &&
              Precision{DUNNOCK_PRECISION_BF16} == Precision::bf16);

// Calls `use` with the field, its name, and its least and greatest values.
template <typename Options, typename Use>
void with_field(Options& opt, int option, Use use) {
    switch (option) {
        case DUNNOCK_OPTION_BACKEND: return use(opt.backend, "the back end", 0, DUNNOCK_BACKEND_CUDA);
        case DUNNOCK_OPTION_PRECISION: return use(opt.precision, "the precision", 0, DUNNOCK_PRECISION_BF16);
        case DUNNOCK_OPTION_DEVICE_INDEX: return use(opt.device_index, "the device index", 0, INT_MAX);
        case DUNNOCK_OPTION_NUM_THREADS: return use(opt.num_threads, "the number of threads", 1, limits::threads);
        case DUNNOCK_OPTION_LIGHT_MODE: return use(opt.lightmode, "light mode", 0, 1);
        case DUNNOCK_OPTION_WINOGRAD: return use(opt.use_winograd_convolution, "the Winograd switch", 0, 1);
        default: fail("{} is not an option", option);
    }
}

template <typename Handle>
auto& net_of(Handle* net) {
    return given(net, "the Net").value;
}

Extractor& extractor_of(dunnock_extractor* extractor) { return given(extractor, "the Extractor").value; }

const void* memory_at(const void* memory) {
    if (memory == nullptr) refuse_null("the memory");
    return memory;
}

void list_blobs(const std::vector<const char*>& names, const std::vector<int>& indexes, dunnock_blobs* blobs) {
    given(blobs, "the place for the blobs") = {static_cast<int>(names.size()), names.data(), indexes.data()};
}

template <typename Key>
dunnock_status extract_into(dunnock_extractor* extractor, Key key, dunnock_mat* mat, int raw) {
    return call([&] {
        Mat& target = given(mat, "the Mat").value;
        return extractor_of(extractor).extract(key, target, raw);
    });
}

}  // namespace
}  // namespace dunnock::c_api

using namespace dunnock;
using namespace dunnock::c_api;

dunnock_status dunnock_net_create(dunnock_net** net) {
    return create_handle(net, [] { return new dunnock_net; });
}

void dunnock_net_destroy(dunnock_net* net) { delete net; }

dunnock_status dunnock_net_set_option(dunnock_net* net, int option, int value) {
    return call([&] {
        with_field(net_of(net).opt, option, [&]<typename Field>(Field& field, const char* name, int least, int most) {
            require(value >= least && value <= most, "{} is from {} to {}, not {}", name, least, most, value);
            field = static_cast<Field>(value);
        });
    });
}

dunnock_status dunnock_net_get_option(const dunnock_net* net, int option, int* value) {
    return call([&] {
        with_field(net_of(net).opt, option, [&](auto field, const char* /*name*/, int /*least*/, int /*most*/) {
            given(value, "the place for the value") = static_cast<int>(field);
        });
    });
}

dunnock_status dunnock_net_load_param(dunnock_net* net, const char* path) {
    return call([&] { return net_of(net).load_param(&given(path, "the path")); });
}

dunnock_status dunnock_net_load_param_mem(dunnock_net* net, const char* text, size_t bytes) {
    return call([&] { return net_of(net).load_param_mem(&given(text, "the text"), bytes); });
}

dunnock_status dunnock_net_load_param_bin(dunnock_net* net, const char* path) {
    return call([&] { return net_of(net).load_param_bin(&given(path, "the path")); });
}

dunnock_status dunnock_net_load_param_bin_mem(dunnock_net* net, const void* memory, size_t bytes) {
    return call([&] { return net_of(net).load_param_bin_mem(memory_at(memory), bytes); });
}

dunnock_status dunnock_net_load_model(dunnock_net* net, const char* path) {
    return call([&] { return net_of(net).load_model(&given(path, "the path")); });
}

dunnock_status dunnock_net_load_model_mem(dunnock_net* net, const void* memory, size_t bytes) {
    return call([&] { return net_of(net).load_model_mem(memory_at(memory), bytes); });
}

dunnock_status dunnock_net_inputs(const dunnock_net* net, dunnock_blobs* blobs) {
    return call([&] { list_blobs(net_of(net).input_names(), net_of(net).input_indexes(), blobs); });
}

dunnock_status dunnock_net_outputs(const dunnock_net* net, dunnock_blobs* blobs) {
    return call([&] { list_blobs(net_of(net).output_names(), net_of(net).output_indexes(), blobs); });
}

dunnock_status dunnock_extractor_create(const dunnock_net* net, dunnock_extractor** extractor) {
    return create_handle(extractor, [&] { return new dunnock_extractor{net_of(net).create_extractor()}; });
}

void dunnock_extractor_destroy(dunnock_extractor* extractor) { delete extractor; }

dunnock_status dunnock_extractor_input(dunnock_extractor* extractor, const char* name, const dunnock_mat* mat) {
    return call([&] { return extractor_of(extractor).input(name, given(mat, "the Mat").value); });
}

dunnock_status dunnock_extractor_input_index(dunnock_extractor* extractor, int index, const dunnock_mat* mat) {
    return call([&] { return extractor_of(extractor).input(index, given(mat, "the Mat").value); });
}

dunnock_status dunnock_extractor_extract(dunnock_extractor* extractor, const char* name, dunnock_mat* mat, int raw) {
    return extract_into(extractor, name, mat, raw);
}

dunnock_status dunnock_extractor_extract_index(dunnock_extractor* extractor, int index, dunnock_mat* mat, int raw) {
    return extract_into(extractor, index, mat, raw);
}

dunnock_status dunnock_extractor_clear(dunnock_extractor* extractor) {
    return call([&] { extractor_of(extractor).clear(); });
}
