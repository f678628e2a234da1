#include <cmath>

#include "graph/elementwise.h"
#include "layer/cpu/kernels.h"
#include "layer/cpu/tiers.h"
#include "support/support.h"

namespace dunnock::cpu {
namespace {

using graph::Function;
using graph::Op;

constexpr Op all_ops[] = {
#define DUNNOCK_OP(name, expression) Op::name,
#include "graph/elementwise.def"
#undef DUNNOCK_OP
};

std::vector<float> arguments() {
    std::vector<float> values{0, 0.5F, 1, 1.5F, 2.5F, 0.49999997F, 88, 104, 126.5F, 1e4F, 3e9F};
    for (int power = -60; power < 20; ++power) values.push_back(std::pow(1.23F, static_cast<float>(power)));
    for (const float value : std::vector(values)) values.push_back(-value);
    return values;
}

TEST(CpuElementwise, EveryTierFollowsTheScalarDefinitions) {
    const std::vector<float> xs = arguments();
    std::vector<float> results(xs.size());
    for (const std::string& tier : available_tiers()) {
        set_tier_cap(tier);
        for (const Op op : all_ops) {
            for (const float y : {-2.0F, 0.5F, 1.0F, 3.0F}) {
                best_kernels().map(op, {xs.data(), 0}, {&y, 0, 0}, 0.25F, {results.data(), 0}, 1,
                                   static_cast<int>(xs.size()));
                for (std::size_t i = 0; i < xs.size(); ++i) {
                    const float right = Function{op, y, 0.25F}(xs[i]), got = results[i];
                    // The remainder of a quotient past 2^24 depends on whether the multiply is fused.
                    if ((op == Op::remainder || op == Op::rremainder) && std::abs(xs[i]) > 1e9F) continue;
                    const bool same = got == right || (std::isnan(got) && std::isnan(right));
                    ASSERT_TRUE(same || std::abs(got - right) <= 1e-5F * std::abs(right) + 3e-7F)
                        << tier << ": " << name_of(op) << "(" << xs[i] << ", " << y << ") is " << got << ", not "
                        << right;
                }
            }
        }
    }
    set_tier_cap("");
}

TEST(CpuTiers, AnUnknownCapNamesTheKnownOnes) {
    set_tier_cap("sse9");
    const std::string message =
        test::failure_of(test::TestModel::single("ReLU"), {Mat(1)}, test::option_for(Backend::cpu));
    set_tier_cap("");
    test::expect_mentions(message, {"sse9", available_tiers()[0].c_str()});
}

}  // namespace
}  // namespace dunnock::cpu
