#include "support.h"

using ncnn::Mat;

TEST(NcnnMat, EveryFormMeansWhatItDoesInNcnn) {
    ncnn::PoolAllocator pool;
    const size_t two = 2;
    float memory[24];
    EXPECT_EQ(extents(Mat(5)), (Extents{1, 5, 1, 1, 1, 1}));
    EXPECT_EQ(extents(Mat(5, 4)), (Extents{2, 5, 4, 1, 1, 1}));
    EXPECT_EQ(extents(Mat(5, 4, 3, 2)), (Extents{4, 5, 4, 3, 2, 1}));
    EXPECT_EQ(extents(Mat(5, 4, 3, 4u, &pool)), (Extents{3, 5, 4, 1, 3, 1}));
    EXPECT_EQ(extents(Mat(5, 4, 3, 4u, 1, &pool)), (Extents{3, 5, 4, 1, 3, 1}));
    EXPECT_EQ(extents(Mat(5, 4, two, 1, 3, &pool)), (Extents{2, 5, 4, 1, 1, 3}));
    EXPECT_EQ(Mat(5, 4, two).elembits(), 16);

    const Mat wrapped(4, 3, 2, (void*)memory, 4u);
    EXPECT_EQ(extents(wrapped), (Extents{3, 4, 3, 1, 2, 1}));
    EXPECT_EQ(wrapped.data, memory);
    EXPECT_EQ(wrapped.refcount, nullptr);
    EXPECT_EQ(extents(Mat(4, 6, memory)), (Extents{2, 4, 6, 1, 1, 1}));

    Mat made;
    made.create(5, 4, 3, 4u, 1, &pool);
    EXPECT_EQ(extents(made), (Extents{3, 5, 4, 1, 3, 1}));
    made.create_like(made, 2, &pool);
    EXPECT_EQ(extents(made), (Extents{3, 5, 4, 1, 3, 2}));
    made.create_like(wrapped, &pool);
    EXPECT_EQ(extents(made.reshape(6, 4, &pool)), (Extents{2, 6, 4, 1, 1, 1}));
    EXPECT_NE(made.clone(&pool).data, made.data);
}

TEST(NcnnMat, BadExtentsGiveAnEmptyOne) {
    for (const Mat& mat : {Mat(0), Mat(-1, 2), Mat(1 << 20, 1 << 20), Mat(2, size_t{0}), Mat(2, SIZE_MAX),
                           Mat(2, size_t{4}, 0), Mat(1 << 20, size_t{4}, 1, 1 << 20), Mat(1 << 20, size_t{1} << 20)}) {
        EXPECT_TRUE(mat.empty());
        EXPECT_EQ(mat.dims, 0);
    }
}

TEST(NcnnMat, CreateKeepsMemoryThatFits) {
    Mat whole = counting(Mat(2, 2, 2));
    Mat part = whole.channel_range(1, 1);
    part.create(2, 2, 1);
    part.fill(9.F);
    EXPECT_EQ(values(whole), (Floats{0, 1, 2, 3, 9, 9, 9, 9}));
    part.create(4);
    EXPECT_NE(part.refcount, nullptr);
}

TEST(NcnnMat, ViewsAreDunnocksButOwnNothing) {
    const size_t four = 4;
    for (const Mat& mat :
         {Mat(6, four, 1, 2), Mat(6, 5, four, 1, 2), Mat(6, 5, 3, four, 1, 2), Mat(6, 5, 4, 3, four, 1, 2)}) {
        const dunnock::Mat& base = mat;
        const auto same = [](const Mat& got, const Mat& want) {
            EXPECT_EQ(extents(got), extents(want));
            EXPECT_EQ(std::tie(got.data, got.cstep, got.nstep, got.elemsize),
                      std::tie(want.data, want.cstep, want.nstep, want.elemsize));
            EXPECT_EQ(got.refcount, nullptr);
        };
        same(mat.channel(mat.c - 1), base.channel(mat.c - 1));
        same(mat.channel_range(mat.c / 2, 1), base.channel_range(mat.c / 2, 1));
        same(mat.depth(mat.d - 1), base.depth(mat.d - 1));
        same(mat.depth_range(mat.d / 2, 1), base.depth_range(mat.d / 2, 1));
        same(mat.row_range(mat.h / 2, 1), base.row_range(mat.h / 2, 1));
        same(mat.range(2, 3), base.range(2, 3));
        same(mat.batch(1), base.batch(1));
        same(mat.batch_range(0, 2), base.batch_range(0, 2));
    }
}

TEST(NcnnMat, FillAndAddref) {
    Mat bytes(3, size_t{1}), halves(3, size_t{2}), words(3);
    bytes.fill<unsigned char>(200);
    halves.fill(ncnn::float32_to_float16(1.5F));
    words.fill(7);
    EXPECT_EQ(bytes.row<unsigned char>(0)[2], 200);
    EXPECT_EQ(values(Mat::from_float16(halves, 3)), (Floats{1.5, 1.5, 1.5}));
    EXPECT_EQ(words.row<const int>(0)[2], 7);
    words.fill(0.25);
    EXPECT_EQ(values(words), (Floats{0.25, 0.25, 0.25}));

    words.addref();
    EXPECT_EQ(*words.refcount, 2);
    --*words.refcount;
}

TEST(NcnnMat, OtherElementsAreStorageThatTheEngineRefuses) {
    Mat doubles(3, 2, 2, sizeof(double));
    doubles.fill(0.1);
    doubles.channel(1).row<double>(1)[2] = 5;
    const Mat flat = doubles.clone().reshape(12);
    EXPECT_EQ(flat.row<double>(0)[10], 0.1);
    EXPECT_EQ(flat.row<double>(0)[11], 5);

    const Mat packed(3, 2, 2, 16u, 4), copy = packed.clone();
    EXPECT_EQ(copy.elembits(), 32);
    EXPECT_EQ(extents(copy.shape()), (Extents{3, 3, 2, 1, 8, 1}));

    ncnn::Net net;
    ASSERT_EQ(net.load_param_mem("7767517\n1 1\nInput i 0 1 x\n"), 0);
    const std::unique_ptr<ncnn::Layer> relu(ncnn::create_layer("ReLU"));
    for (const Mat& odd : {doubles, packed, Mat(3, size_t{4}, 4)}) {
        const Log log;
        Mat out;
        EXPECT_EQ(net.create_extractor().input("x", odd), -1);
        EXPECT_EQ(relu->forward(odd, out, net.opt), -1);
        ncnn::copy_make_border(odd, out, 1, 1, 1, 1, ncnn::BORDER_CONSTANT, 0.F);
        EXPECT_TRUE(out.empty());
        EXPECT_TRUE(log.mentions("elemsize"));
    }
}

TEST(NcnnMat, PixelsAndBorders) {
    ncnn::PoolAllocator pool;
    const unsigned char bgr[] = {1, 2, 3, 4, 5, 6, 0, 0, 7, 8, 9, 10, 11, 12, 0, 0};
    auto whole = Mat::from_pixels(bgr, Mat::PIXEL_BGR2RGB, 2, 2, 8, &pool);
    static_assert(std::is_same_v<decltype(whole), Mat>);
    EXPECT_EQ(values(whole), (Floats{3, 6, 9, 12, 2, 5, 8, 11, 1, 4, 7, 10}));
    EXPECT_EQ(values(Mat::from_pixels(bgr, Mat::PIXEL_GRAY, 2, 1)), (Floats{1, 2}));
    EXPECT_EQ(values(Mat::from_pixels_roi(bgr, Mat::PIXEL_BGR, 2, 2, 8, 1, 0, 1, 2)), (Floats{4, 10, 5, 11, 6, 12}));
    EXPECT_EQ(values(Mat::from_pixels_roi(bgr, Mat::PIXEL_GRAY, 3, 2, 1, 0, 1, 2)), (Floats{2, 5}));
    EXPECT_EQ(extents(Mat::from_pixels_resize(bgr, Mat::PIXEL_BGR, 2, 2, 8, 5, 4)), (Extents{3, 5, 4, 1, 3, 1}));
    EXPECT_EQ(extents(Mat::from_pixels_roi_resize(bgr, Mat::PIXEL_GRAY, 4, 4, 1, 0, 2, 3, 5, 4)),
              (Extents{3, 5, 4, 1, 1, 1}));

    Mat padded;
    ncnn::copy_make_border(whole.channel(0), padded, 0, 0, 1, 0, ncnn::BORDER_CONSTANT, 114.F, ncnn::Option());
    EXPECT_EQ(values(padded), (Floats{114, 3, 6, 114, 9, 12}));
}

TEST(NcnnMat, BordersAndCastsFillAViewThatFits) {
    Mat whole = counting(Mat(2, 4)), part = whole.row_range(0, 1);
    ncnn::copy_make_border(counting(Mat(1, 1)), part, 0, 0, 1, 0, ncnn::BORDER_CONSTANT, 9.F);
    EXPECT_EQ(part.data, whole.data);
    part = whole.row_range(1, 1);
    copy_cut_border(counting(Mat(7, 1)), part, 0, 0, 5, 0, ncnn::Option());
    unsigned short halves[2] = {};
    Mat narrow(2, 1, halves, size_t{2});
    ncnn::cast_float32_to_bfloat16(part, narrow);
    EXPECT_EQ(halves[1], ncnn::float32_to_bfloat16(6));
    EXPECT_EQ(narrow.type, dunnock::DataType::bfloat16);
    part = whole.row_range(2, 1);
    ncnn::cast_bfloat16_to_float32(narrow, part);
    EXPECT_EQ(values(whole), (Floats{9, 0, 5, 6, 5, 6, 6, 7}));
}

TEST(NcnnMat, OtherResultsLeaveAViewsMemoryAlone) {
    const Log log;
    const Mat whole = counting(Mat(2, 2));
    Mat part = whole.row_range(0, 1);
    ncnn::copy_cut_border(whole.row_range(1, 1), part, 0, 0, 0, 0);
    EXPECT_EQ(part.data, whole.row(1));
    ncnn::copy_make_border(part, part, 0, 0, 1, 0, ncnn::BORDER_CONSTANT, 9.F);
    EXPECT_EQ(values(part), (Floats{9, 2, 3}));
    part = whole.row_range(0, 1);
    ncnn::copy_cut_border(whole, part, 5, 0, 0, 0);
    EXPECT_TRUE(part.empty());
    EXPECT_EQ(values(whole), (Floats{0, 1, 2, 3}));
}
