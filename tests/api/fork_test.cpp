#if defined(__linux__)

#include <sys/wait.h>
#include <unistd.h>

#include "support/support.h"

namespace dunnock::test {
namespace {

TEST(Fork, BothProcessesGoOnWithThreads) {
    const TestModel model = TestModel::single("TanH");
    const Mat x = Random().mat({2, 200, 200});
    // A new Net each time, since one whose threads were slow to come works alone for a while.
    const auto result = [&] { return values_of(run(model, {x}, option_for(Backend::cpu, 2))[0]); };
    const std::vector<float> expected = result();
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);  // ends a hang
        _exit(result() == expected ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    EXPECT_EQ(result(), expected);
}

}  // namespace
}  // namespace dunnock::test

#endif
