#include "dunnock/c_api.h"

#include <thread>

#include "core/error.h"
#include "dunnock/image.h"
#include "support/allocations.h"
#include "support/files.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

class CApi : public testing::Test {
protected:
    static constexpr std::string_view graph = "7767517\n2 2\nInput i 0 1 x\nBias b 1 1 x y 0=1\n";
    static constexpr float bias = 10;

    void SetUp() override {
        ASSERT_EQ(dunnock_net_create(&net) || dunnock_mat_create(&in) || dunnock_mat_create(&out), 0);
    }
    void TearDown() override {
        dunnock_extractor_destroy(extractor), dunnock_net_destroy(net);
        dunnock_mat_destroy(in), dunnock_mat_destroy(out);
    }

    dunnock_status load() const {
        const dunnock_status status = dunnock_net_load_param_mem(net, graph.data(), graph.size());
        return status != 0 ? status : dunnock_net_load_model_mem(net, &bias, sizeof bias);
    }

    static dunnock_shape shape_of(int dims, int w, int h = 0, int d = 0, int c = 0, int n = 0,
                                  int type = DUNNOCK_FLOAT32) {
        return {dims, w, h, d, c, n, type, 0};
    }
    dunnock_status wrap_input(int n = 0) {
        const dunnock_shape shape = shape_of(3, 4 / std::max(n, 1), 1, 0, 1, n);
        return dunnock_mat_wrap(in, &shape, input.data(), sizeof input);
    }

    static std::vector<float> floats_in(const dunnock_mat* mat) {
        void* data = nullptr;
        std::size_t bytes = 0;
        EXPECT_EQ(dunnock_mat_data(mat, &data, &bytes), 0);
        return {static_cast<float*>(data), static_cast<float*>(data) + bytes / sizeof(float)};
    }
    static std::vector<float> floats_in(const Mat& mat) { return {mat.row(0), mat.row(0) + mat.total()}; }

    static void expect_refused(dunnock_status status, const char* words) {
        EXPECT_EQ(status, DUNNOCK_FAILED) << words;
        expect_mentions(dunnock_last_error(), {words});
    }

    std::array<float, 4> input{1, 2, 3, 4};
    const std::vector<float> output{11, 12, 13, 14};
    dunnock_net* net = nullptr;
    dunnock_extractor* extractor = nullptr;
    dunnock_mat *in = nullptr, *out = nullptr;
};

TEST_F(CApi, RunsABatchByNameAndOutlivesItsNet) {
    ASSERT_EQ(load() || wrap_input(2) || dunnock_extractor_create(net, &extractor), 0);
    dunnock_blobs inputs, outputs;
    ASSERT_EQ(dunnock_net_inputs(net, &inputs) || dunnock_net_outputs(net, &outputs), 0);
    ASSERT_TRUE(inputs.count == 1 && outputs.count == 1);
    EXPECT_STREQ(outputs.names[0], "y");
    ASSERT_EQ(dunnock_extractor_input(extractor, inputs.names[0], in), 0);
    dunnock_net_destroy(std::exchange(net, nullptr));
    dunnock_mat_destroy(std::exchange(in, nullptr));

    dunnock_shape shape;
    ASSERT_EQ(dunnock_extractor_extract(extractor, "y", out, 0) || dunnock_mat_shape(out, &shape), 0);
    EXPECT_EQ(floats_in(out), output);
    EXPECT_EQ(std::tie(shape.dims, shape.w, shape.h, shape.d, shape.c, shape.n, shape.cstep),
              std::tuple(3, 2, 1, 1, 1, 2, 2U));
    expect_refused(dunnock_extractor_extract(extractor, "z", out, 0), "'z'");
    ASSERT_EQ(dunnock_extractor_clear(extractor), 0);
    expect_refused(dunnock_extractor_extract(extractor, "y", out, 0), "'x'");
}

TEST_F(CApi, LoadsEachKindOfFileAndRunsByIndex) {
    const std::string binary = bytes_of({7767517, 2, 2, 16, 0, 1, 0, -233, 3, 1, 1, 0, 1, 0, 1, -233});
    const TemporaryFile text_file("c.param", std::string(graph)), binary_file("c.param.bin", binary);
    const TemporaryFile weights("c.bin", {reinterpret_cast<const char*>(&bias), sizeof bias});
    for (int form = 0; form < 3; ++form) {
        ASSERT_EQ(form == 0   ? dunnock_net_load_param(net, text_file.path())
                  : form == 1 ? dunnock_net_load_param_bin(net, binary_file.path())
                              : dunnock_net_load_param_bin_mem(net, binary.data(), binary.size()),
                  0);
        dunnock_blobs inputs, outputs;
        ASSERT_EQ(dunnock_net_load_model(net, weights.path()) || dunnock_net_inputs(net, &inputs) ||
                      dunnock_net_outputs(net, &outputs),
                  0);
        dunnock_extractor_destroy(extractor);
        ASSERT_EQ(wrap_input() || dunnock_extractor_create(net, &extractor) ||
                      dunnock_extractor_input_index(extractor, inputs.indexes[0], in) ||
                      dunnock_extractor_extract_index(extractor, outputs.indexes[0], out, 0),
                  0);
        EXPECT_EQ(floats_in(out), output);
    }
    expect_refused(dunnock_net_load_model_mem(net, &bias, 2), "truncated");
    expect_refused(dunnock_net_load_param(net, "missing.param"), "missing.param");
}

TEST_F(CApi, OptionsKeepOnlyValuesInRange) {
    const int cases[][3] = {{DUNNOCK_OPTION_BACKEND, DUNNOCK_BACKEND_REFERENCE, 5},
                            {DUNNOCK_OPTION_PRECISION, DUNNOCK_PRECISION_BF16, 3},
                            {DUNNOCK_OPTION_DEVICE_INDEX, 4, -1},
                            {DUNNOCK_OPTION_NUM_THREADS, 7, 0},
                            {DUNNOCK_OPTION_LIGHT_MODE, 0, 2},
                            {DUNNOCK_OPTION_WINOGRAD, 0, -1}};
    for (const auto [option, good, bad] : cases) {
        int value = -1;
        ASSERT_EQ(dunnock_net_get_option(net, option, &value), 0);
        EXPECT_NE(value, good);
        EXPECT_EQ(dunnock_net_set_option(net, option, good), 0);
        expect_refused(dunnock_net_set_option(net, option, bad), " is from ");
        ASSERT_EQ(dunnock_net_get_option(net, option, &value), 0);
        EXPECT_EQ(value, good);
    }
    expect_refused(dunnock_net_set_option(net, 99, 0), "99 is not an option");
}

TEST_F(CApi, MatsAreOwnedOrWrapped) {
    dunnock_shape shape = shape_of(4, 1, 2, 1, 3, 0, DUNNOCK_BFLOAT16);
    ASSERT_EQ(dunnock_mat_allocate(out, &shape) || dunnock_mat_shape(out, &shape), 0);
    EXPECT_EQ(floats_in(out), std::vector<float>(3));
    EXPECT_EQ(std::tie(shape.type, shape.n, shape.c), std::tuple(int{DUNNOCK_BFLOAT16}, 1, 3));
    expect_refused(dunnock_mat_normalize(out, nullptr, nullptr, 3), "float32");

    const float mean = 1, norm = 2;
    ASSERT_EQ(wrap_input() || dunnock_mat_clone(out, in) || dunnock_mat_normalize(in, &mean, &norm, 1), 0);
    EXPECT_EQ(input, (std::array<float, 4>{0, 2, 4, 6}));
    EXPECT_EQ(floats_in(out), (std::vector<float>{1, 2, 3, 4}));
    expect_refused(dunnock_mat_normalize(in, &mean, &norm, 3), "1 channels");
}

TEST_F(CApi, BadShapesAreRefused) {
    const std::pair<dunnock_shape, const char*> cases[] = {{shape_of(0, 4), "rank 1 to 4"},
                                                           {shape_of(5, 4), "rank 1 to 4"},
                                                           {shape_of(2, 4), "h is 0"},
                                                           {shape_of(3, 2, 1, 2, 1), "no such axis"},
                                                           {shape_of(1, 4, 0, 0, 0, -1), "n is -1"},
                                                           {shape_of(1, 4, 0, 0, 0, 0, 9), "element type"},
                                                           {shape_of(1, 1 << 20, 0, 0, 0, 1 << 20), "limited"},
                                                           {{3, 1, 1, 1, 4, 1, DUNNOCK_FLOAT32, 4}, "dense"}};
    for (const auto& [shape, words] : cases) {
        expect_refused(dunnock_mat_allocate(in, &shape), words);
        expect_refused(dunnock_mat_wrap(in, &shape, input.data(), sizeof input), words);
    }
    const dunnock_shape three = shape_of(1, 3);
    expect_refused(dunnock_mat_wrap(in, &three, input.data(), 8), "needs 12 bytes");
    expect_refused(dunnock_mat_wrap(in, &three, reinterpret_cast<char*>(input.data()) + 1, 12), "aligned");
    EXPECT_TRUE(floats_in(in).empty());
}

TEST_F(CApi, ImagesGiveTheTensorsOfTheCppCalls) {
    std::array<unsigned char, 6 * 20> bytes{};
    for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<unsigned char>(i * i);
    const unsigned char* data = bytes.data();
    dunnock_image image{DUNNOCK_PIXEL_BGR, 6, 4, data, 20, data + 80, data + 100, 7, 2};
    ASSERT_EQ(dunnock_mat_from_pixels(in, &image, DUNNOCK_PIXEL_RGB, 5, 7), 0);
    EXPECT_EQ(floats_in(in), floats_in(Mat::from_pixels_resize(data, Mat::PIXEL_BGR2RGB, 6, 4, 20, 5, 7)));

    const float mean[] = {1, 2, 3}, norm[] = {4, 5, 6};
    const dunnock_letterbox_option option{16, 12, DUNNOCK_PIXEL_BGR, 6, 1, 0, 5, 9, mean, norm};
    LetterboxOption same;
    same.w = 16, same.h = 12, same.format = Mat::PIXEL_BGR, same.orientation = 6, same.centred = false;
    same.multiple = 5, same.pad = 9, same.mean = mean, same.norm = norm;
    const std::pair<int, Image> cases[] = {
        {DUNNOCK_PIXEL_GRAY, Image::pixels(data, Mat::PIXEL_GRAY, 6, 4, 20)},
        {DUNNOCK_PIXEL_NV21, Image::nv21(data, 6, 4, 20)},
        {DUNNOCK_PIXEL_NV12, Image::nv12(data, 6, 4, 20)},
        {DUNNOCK_PIXEL_YUV420, Image::yuv420(data, image.u, image.v, 6, 4, 20, 7, 2)}};
    dunnock_placement placement;
    for (const auto& [format, source] : cases) {
        image.format = format;
        Mat tensor;
        ASSERT_EQ(dunnock_mat_letterbox(in, &image, &option, &placement) || letterbox(source, same, tensor), 0);
        EXPECT_EQ(floats_in(in), floats_in(tensor));
    }
    // The picture is 4 by 6 when upright, and twice that in the tensor.
    std::array<float, 4> upright{0, 0, 2, 4}, stored = upright;
    ASSERT_EQ(dunnock_box_to_upright(&placement, upright.data()) || dunnock_box_to_stored(&placement, stored.data()),
              0);
    EXPECT_EQ(upright, (std::array<float, 4>{0, 0, 1, 2}));
    EXPECT_EQ(stored, (std::array<float, 4>{0, 3, 2, 4}));

    placement = {};
    expect_refused(dunnock_box_to_stored(&placement, stored.data()), "placement");
    image.format = 99;
    expect_refused(dunnock_mat_from_pixels(in, &image, DUNNOCK_PIXEL_RGB, 5, 7), "99");
}

// Calls `function` with good arguments, except that each pointer in turn is null.
template <typename... Parameters>
void expect_nulls_refused(dunnock_status (*function)(Parameters...), std::type_identity_t<Parameters>... good) {
    for (std::size_t nulled = 0; nulled < sizeof...(good); ++nulled) {
        std::size_t index = 0;
        bool changed = false;
        const auto pick = [&]<typename T>(T value) {
            const bool null = index++ == nulled && std::is_pointer_v<T> && value != T{};
            changed |= null;
            return null ? T{} : value;
        };
        const std::tuple<Parameters...> arguments{pick(good)...};
        if (!changed) continue;
        EXPECT_EQ(std::apply(function, arguments), DUNNOCK_FAILED) << "argument " << nulled;
        expect_mentions(dunnock_last_error(), {"is null"});
    }
}

TEST_F(CApi, NullArgumentsAreRefused) {
    ASSERT_EQ(load() || wrap_input() || dunnock_extractor_create(net, &extractor), 0);
    dunnock_shape shape = shape_of(1, 4);
    const unsigned char pixel = 0;
    const dunnock_image image{DUNNOCK_PIXEL_GRAY, 1, 1, &pixel, 0, nullptr, nullptr, 0, 0};
    const dunnock_placement placement{0, 0, 1, 1, 1, 1, 1};
    dunnock_letterbox_option option;
    ASSERT_EQ(dunnock_letterbox_defaults(&option, 2, 2), 0);
    dunnock_blobs blobs;
    dunnock_extractor* other = extractor;
    void* data = nullptr;
    int value = 0;

    expect_nulls_refused(dunnock_mat_create, &in);
    expect_nulls_refused(dunnock_mat_allocate, out, &shape);
    expect_nulls_refused(dunnock_mat_wrap, out, &shape, input.data(), sizeof input);
    expect_nulls_refused(dunnock_mat_clone, out, in);
    expect_nulls_refused(dunnock_mat_shape, in, &shape);
    expect_nulls_refused(dunnock_mat_data, in, &data, nullptr);
    expect_nulls_refused(dunnock_mat_normalize, in, nullptr, nullptr, 1);
    expect_nulls_refused(dunnock_mat_from_pixels, out, &image, DUNNOCK_PIXEL_RGB, 1, 1);
    expect_nulls_refused(dunnock_letterbox_defaults, &option, 1, 1);
    expect_nulls_refused(dunnock_mat_letterbox, out, &image, &option, nullptr);
    expect_nulls_refused(dunnock_box_to_upright, &placement, input.data());
    expect_nulls_refused(dunnock_box_to_stored, &placement, input.data());
    expect_nulls_refused(dunnock_net_create, &net);
    expect_nulls_refused(dunnock_net_set_option, net, DUNNOCK_OPTION_NUM_THREADS, 1);
    expect_nulls_refused(dunnock_net_get_option, net, DUNNOCK_OPTION_NUM_THREADS, &value);
    for (const auto from_path : {dunnock_net_load_param, dunnock_net_load_param_bin, dunnock_net_load_model}) {
        expect_nulls_refused(from_path, net, "path");
    }
    expect_nulls_refused(dunnock_net_load_param_mem, net, "text", 4);
    expect_nulls_refused(dunnock_net_load_param_bin_mem, net, &bias, sizeof bias);
    expect_nulls_refused(dunnock_net_load_model_mem, net, &bias, sizeof bias);
    expect_nulls_refused(dunnock_net_inputs, net, &blobs);
    expect_nulls_refused(dunnock_net_outputs, net, &blobs);
    expect_nulls_refused(dunnock_extractor_create, net, &other);
    expect_nulls_refused(dunnock_extractor_input, extractor, "x", in);
    expect_nulls_refused(dunnock_extractor_input_index, extractor, 0, in);
    expect_nulls_refused(dunnock_extractor_extract, extractor, "y", out, 0);
    expect_nulls_refused(dunnock_extractor_extract_index, extractor, 1, out, 0);
    expect_nulls_refused(dunnock_extractor_clear, extractor);
    EXPECT_EQ(other, nullptr);
    ASSERT_EQ(dunnock_net_inputs(net, &blobs), 0);
    EXPECT_EQ(blobs.count, 1) << "a refused load unloads nothing";
}

TEST_F(CApi, EachThreadHasItsOwnMessage) {
    expect_refused(dunnock_net_set_option(net, 99, 0), "99");
    std::thread([] {
        EXPECT_STREQ(dunnock_last_error(), "");
        expect_refused(dunnock_net_create(nullptr), "null");
    }).join();
    ASSERT_EQ(load(), 0);
    expect_mentions(dunnock_last_error(), {"99"});
}

TEST_F(CApi, ALongMessageIsCutBetweenCharacters) {
    std::size_t shortest = SIZE_MAX;
    for (int shift = 0; shift < 32; ++shift) {
        std::string text = "7767517\n200 200\n";
        for (int i = 0; i < 200; ++i) {
            const std::string lead(i == 0 ? shift : 0, 'a');
            text += format("{}\xc3\xa9\xc3\xa9{} l{} 0 1 b{}\n", lead, i, i, i);  // an unknown type
        }
        ASSERT_EQ(dunnock_net_load_param_mem(net, text.data(), text.size()), DUNNOCK_FAILED);
        const std::string_view message = dunnock_last_error();
        EXPECT_FALSE(message.ends_with('\xc3'));
        shortest = std::min(shortest, message.size());
    }
    EXPECT_EQ(shortest, 2046U);
}

TEST_F(CApi, TheLogHandlerGetsLevelsAndItsData) {
    std::vector<std::pair<int, std::string>> lines;
    dunnock_set_log_handler([](int level, const char* message,
                               void* to) { static_cast<decltype(lines)*>(to)->emplace_back(level, message); },
                            &lines);
    EXPECT_EQ(load() || dunnock_net_load_model_mem(net, input.data(), sizeof input), 0);
    EXPECT_EQ(dunnock_net_create(nullptr), DUNNOCK_FAILED);
    dunnock_set_log_handler(nullptr, nullptr);
    ASSERT_EQ(lines.size(), 2U);
    EXPECT_EQ(lines[0].first, DUNNOCK_LOG_WARNING);
    EXPECT_EQ(lines[1], std::pair(int{DUNNOCK_LOG_ERROR}, std::string(dunnock_last_error())));
}

TEST_F(CApi, AnyAllocationMayFail) {
    const dunnock_shape shape = shape_of(3, 4, 1, 0, 1);
    for (std::int64_t failing = 0;; ++failing) {
        TearDown();
        net = nullptr, extractor = nullptr, in = out = nullptr;
        bool failed = false, reached = false;
        {
            const Allocations allocations(failing);
            failed = dunnock_net_create(&net) || dunnock_net_set_option(net, DUNNOCK_OPTION_NUM_THREADS, 1) || load() ||
                     dunnock_mat_create(&in) || dunnock_mat_create(&out) || dunnock_mat_allocate(out, &shape) ||
                     dunnock_mat_clone(in, out) || dunnock_extractor_create(net, &extractor) ||
                     dunnock_extractor_input(extractor, "x", in) || dunnock_extractor_extract(extractor, "y", out, 0);
            reached = allocations.count > failing;
        }
        if (failed) {
            expect_mentions(dunnock_last_error(), {"memory"});
        } else {
            EXPECT_EQ(floats_in(out), std::vector<float>(4, bias));
        }
        if (!reached) break;
    }
}

}  // namespace
}  // namespace dunnock::test
