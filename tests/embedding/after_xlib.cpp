// The headers compile after Xlib's, which has this macro, and leave it as it was.
#define Status int

#include <dunnock/dunnock.h>

#include <type_traits>

#include "layer.h"
#include "net.h"

static_assert(std::is_same_v<Status, int>);

Status load(ncnn::Net& net) { return net.load_param("model.param"); }
