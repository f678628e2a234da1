#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "support/test_model.h"

namespace dunnock::test {

// The shapes and batches match, and each |got - want| <= tolerance * (1 + |want|). NaN matches NaN.
void expect_close(const Mat& got, const Mat& want, float tolerance = 1e-4F);
void expect_close(const std::vector<Mat>& got, const std::vector<Mat>& want, float tolerance = 1e-4F);

// Vulkan gets one check in this many, or none at 0. Compiling shaders for a software driver is slow, so one gets only a
// sample unless DUNNOCK_VULKAN_EVERY says otherwise.
int vulkan_sampling();

// Every back end that starts here, and each tier of the cpu one, gives the reference's outputs at 1 and 3 threads.
void expect_backends_agree(const TestModel& model, const std::vector<Mat>& inputs, float tolerance = 1e-4F);

// The message holds each of the words.
void expect_mentions(const std::string& message, std::initializer_list<const char*> words);

// The warnings logged since the last call. Tests print neither warnings nor errors.
std::vector<std::string> take_warnings();

}  // namespace dunnock::test
