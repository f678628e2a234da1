#pragma once

#include "support/support.h"

namespace dunnock::test {

// The base of suites whose tests run once on each back end that every machine has.
class EachBackend : public testing::TestWithParam<Backend> {
protected:
    EachBackend() { net.opt = option_for(GetParam()); }

    Net net;
};

inline Mat extract(Extractor& extractor, const char* blob, int type = 0) {
    Mat result;
    check(extractor.extract(blob, result, type));
    return result;
}

}  // namespace dunnock::test

#define RUN_ON_EACH_BACKEND(suite)                                                       \
    INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(Backend::reference, Backend::cpu), \
                             [](const auto& test) { return std::string(name_of(test.param)); })
