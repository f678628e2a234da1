#include <cmath>

#include "core/convert.h"
#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(Extraction, WidensEveryNarrowValueExactly) {
    for (const DataType type : {DataType::float16, DataType::bfloat16, DataType::int8}) {
        Shape shape = Shape{3, 7, 1571}.as(type);
        shape.batch = 2;
        Mat cells = allocate(shape);
        for (unsigned bits = 0; bits < cells.total() * cells.n; ++bits) {
            if (type == DataType::int8) {
                elements<std::uint8_t>(cells)[bits] = static_cast<std::uint8_t>(bits);
            } else {
                elements<std::uint16_t>(cells)[bits] = static_cast<std::uint16_t>(bits);
            }
        }
        Net net;
        net.opt = option_for(Backend::cpu, 2);
        TestModel{"Input in 0 1 x", "Noop keep 1 1 x y"}.load(net);
        Extractor extractor = net.create_extractor();
        check(extractor.input("x", cells));
        Mat floats;
        check(extractor.extract("y", floats));
        ASSERT_EQ(Shape::of(floats), shape);
        ASSERT_EQ(floats.n, 2);
        for (std::ptrdiff_t i = 0; i < std::ssize(elements(floats)); ++i) {
            const float want = load_element(cells.data, type, i), got = elements(floats)[i];
            ASSERT_TRUE(got == want || (std::isnan(got) && std::isnan(want))) << to_text(type) << " at " << i;
        }
    }
}

}  // namespace
}  // namespace dunnock::test
