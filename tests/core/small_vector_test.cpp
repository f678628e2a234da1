#include "core/small_vector.h"

#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(SmallVector, AgreesWithAVectorInItsOwnStorageAndBeyond) {
    using Small = SmallVector<int, 3>;
    Random random;
    Small small;
    std::vector<int> plain;
    for (int turn = 0; turn < 2000; ++turn) {
        const int size = static_cast<int>(plain.size()), at = random.integer(0, size);
        const std::vector<int> items(random.integer(0, 5), turn);
        switch (random.integer(0, 6)) {
            case 0: small.push_back(turn), plain.push_back(turn); break;
            case 1:
                small.insert(small.begin() + at, items.data(), items.data() + items.size());
                plain.insert(plain.begin() + at, items.begin(), items.end());
                break;
            case 2:
                if (at < size) small.erase(small.begin() + at), plain.erase(plain.begin() + at);
                break;
            case 3: small.truncate(at), plain.resize(at); break;
            case 4: small = {turn, -turn}, plain = {turn, -turn}; break;
            case 5: {
                const Small copy = small;
                small.push_back(turn);
                small = copy;
                break;
            }
            default: {
                Small moved = std::move(small);
                ASSERT_TRUE(small.empty());  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
                small = std::move(moved);
            }
        }
        ASSERT_EQ(std::vector<int>(small.begin(), small.end()), plain) << "turn " << turn;
    }
}

}  // namespace
}  // namespace dunnock::test
