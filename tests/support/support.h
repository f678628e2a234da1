#pragma once

// What every test of layers and back ends needs. A failure to load or run throws, which fails the test with the cause.
//
//   Random random(1);
//   TestModel model;
//   model.input("x").layer("InnerProduct", {"x"}, {"y"}, "0=4 1=1 2=12").tagged(random.mat({12})).raw(random.mat({4}));
//   expect_backends_agree(model, {random.mat({3})});

#include <gtest/gtest.h>

#include "support/checks.h"
#include "support/random.h"
#include "support/test_model.h"
