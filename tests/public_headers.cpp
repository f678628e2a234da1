// Built as C++17 without exceptions or RTTI, as many applications are.
#include "dunnock/dunnock.h"

struct Passthrough : dunnock::Layer {};
DEFINE_LAYER_CREATOR(Passthrough)
