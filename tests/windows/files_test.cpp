#include <cstdio>

#include "model/source.h"
#include "support/files.h"
#include "support/support.h"
// Last, since its macros take common names.
#include <windows.h>

namespace dunnock::test {
namespace {

TEST(WindowsFiles, WidePathsLoad) {
    // Read as text, these weights would lose a carriage return and end at the Ctrl-Z.
    const std::string bytes("\0\0\0\0\r\n\x1a\x40", 8);
    const TestModel model{"Input in 0 1 x", "InnerProduct fc 1 1 x y 0=1 2=1"};
    const TemporaryFile text("模型 🐦.param", model.param()), weights("模型 🐦.bin", bytes);
    const TemporaryFile binary("模型 🐦.param.bin", bytes_of({7767517, 1, 1, LayerType::Input, 0, 1, 0, -233}));
    Net net;
    check(net.load_param_bin(binary.native().c_str()));
    EXPECT_EQ(net.layers().size(), 1U);
    check(net.load_param(text.native().c_str()));
    check(net.load_model(weights.native().c_str()));
    EXPECT_EQ(run(net, {mat({1}, {1})})[0][0], 0x1.34141ap+1F);
    expect_mentions(net.load_param(L"没有.param").message(), {"cannot open '没有.param'"});
    expect_mentions(net.load_param(static_cast<const wchar_t*>(nullptr)).message(), {"null"});
}

TEST(WindowsFiles, APathThatIsNotUtf8IsInTheCodePage) {
    if (GetACP() != 1252) GTEST_SKIP();
    const TemporaryFile param("é.param", TestModel::single("AbsVal").param());
    std::string path = param.path();
    path.replace(path.rfind("é"), 2, "\xe9");
    EXPECT_EQ(Net().load_param(path.c_str()).message(), "");
}

TEST(WindowsFiles, AStreamMayBeLongerThanALongCanCount) {
    constexpr std::int64_t size = (std::int64_t{1} << 31) + 5;
    const TemporaryFile large("large", "");
    std::filesystem::resize_file(large.native(), size);
    std::FILE* file = _wfopen(large.native().c_str(), L"rb");
    EXPECT_EQ(DataReaderFromStdio(file).remaining(), size);
    EXPECT_TRUE(seek(file, size - 2));
    EXPECT_EQ(DataReaderFromStdio(file).remaining(), 2U);
    std::fclose(file);
    EXPECT_EQ(FileReader(large.path()).remaining(), size);
}

}  // namespace
}  // namespace dunnock::test
