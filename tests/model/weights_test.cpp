#include <numeric>

#include "core/convert.h"
#include "model/weight_stream.h"
#include "support/files.h"
#include "support/filters.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

// Has no size, lends nothing, and gives less than it is asked for, as a socket does.
class Trickle final : public DataReader {
public:
    explicit Trickle(std::string bytes) : bytes_(std::move(bytes)) {}

    std::size_t read(void* buffer, std::size_t size) const override {
        largest_request = std::max(largest_request, size);
        const std::size_t count = bytes_.copy(static_cast<char*>(buffer), std::min<std::size_t>(size, 1001), offset_);
        offset_ += count;
        return count;
    }

    mutable std::size_t largest_request = 0;

private:
    std::string bytes_;
    mutable std::size_t offset_ = 0;
};

TEST(Weights, EveryStorageIsReadWithItsPadding) {
    const Mat values = mat({3}, {1, -2, 3});
    Mat table(256);
    table.fill(0.F);
    table[0] = 1, table[200] = -2, table[255] = 3;
    const Trickle source(TestModel().tagged(values).fp16(values).int8(values).weights() + bytes_of({0x0002C056}) +
                         TestModel().raw(values).weights() + bytes_of({0x12345678}) + TestModel().raw(table).weights() +
                         std::string("\x00\xC8\xFF\x55", 4) + TestModel().raw(values).weights());
    WeightStream stream(source);
    for (const DataType type :
         {DataType::float32, DataType::float16, DataType::int8, DataType::float32, DataType::float32}) {
        const Mat array = stream.stored(3);
        EXPECT_EQ(array.type, type);
        expect_close(array, values, 0);
    }
    expect_close(stream.raw(3), values, 0);
    EXPECT_THROW(stream.raw(1), Error);
}

TEST(Weights, FiltersStreamFromAnySource) {
    Random random;
    for (int round = 0; round < 30; ++round) {
        const FilterShape shape = random_filter_shape(random, 300);
        const Mat rows = random_rows(random, shape), after = random.mat({1});
        const std::string bytes = TestModel().tagged(rows, rows.type).raw(after).weights(), shifted = "." + bytes;
        const auto* cursor = reinterpret_cast<const unsigned char*>(shifted.data()) + 1;
        const auto expect_reads = [&](const DataReader& source) {
            WeightStream stream(source);
            expect_close(rows_of(*stream.filter(shape)), rows, 0);
            expect_close(stream.raw(1), after, 0);
        };
        expect_reads(DataReaderFromMemory(cursor, bytes.size()));
        expect_reads(Trickle(bytes));
    }
}

TEST(Weights, AFilterIsNeverHeldTwice) {
    const Trickle source(std::string(4 + 1024 * 1024 * 4, '\0'));
    WeightStream(source).filter({1024, 1024});
    EXPECT_LE(source.largest_request, 256U << 10);
}

TEST(Weights, ASizeThatTheSourceCannotBackIsRefused) {
    TestModel model = TestModel::single("InnerProduct", "0=40000 2=2000000000");
    expect_mentions(failure_of(model.tagged(mat({2}, {1, 2}))), {"InnerProduct_1", "8000000000 bytes", "end at 12"});
}

TEST(Weights, Int8IsRefusedWhereFloatsAreNeeded) {
    const Trickle source(TestModel().int8(mat({1}, {1})).weights());
    EXPECT_THROW(WeightStream(source).tagged(1), Error);
}

TEST(Weights, PackedCodesReadAlikeWithAndWithoutTheInt8Tag) {
    for (int count = 1; count <= 9; ++count) {
        Mat codes = allocate({count});
        std::iota(&codes[0], &codes[0] + count, -3.0F);
        const std::string tagged = TestModel().int8(codes).raw(mat({1}, {7})).weights();
        for (const std::string& bytes : {tagged, tagged.substr(4)}) {
            const Trickle source(bytes);
            WeightStream stream(source);
            expect_close(converted(stream.packed(count)), codes, 0);
            EXPECT_EQ(stream.raw(1)[0], 7);
        }
    }
}

TEST(ModelBin, GivesShapedFloatsOrAnEmptyMat) {
    const Mat values = mat({3, 1, 2}, {1, 2, 3, 4, 5, 6});
    const Trickle source(TestModel().fp16(values).raw(values).weights());
    const ModelBinFromDataReader bin(source);
    EXPECT_EQ(bin.load(6, ModelBin::tagged).type, DataType::float32);
    EXPECT_TRUE(bin.load(-2, -3, ModelBin::raw).empty());
    expect_close(bin.load(2, 1, 3, ModelBin::raw), values, 0);
    EXPECT_TRUE(bin.load(1, ModelBin::raw).empty());

    const ModelBinFromMatArray array(&values, 1);
    EXPECT_EQ(Shape::of(array.load(3, 2, ModelBin::tagged)), (Shape{2, 3}));
    EXPECT_TRUE(array.load(1, ModelBin::raw).empty());
}

}  // namespace
}  // namespace dunnock::test
