#pragma once

// The whole public API.
#include "dunnock/cpu.h"
#include "dunnock/datareader.h"
#include "dunnock/device.h"
#include "dunnock/extractor.h"
#include "dunnock/image.h"
#include "dunnock/layer.h"
#include "dunnock/layer_type.h"
#include "dunnock/mat.h"
#include "dunnock/modelbin.h"
#include "dunnock/net.h"
#include "dunnock/option.h"
#include "dunnock/paramdict.h"
#include "dunnock/processor.h"
#include "dunnock/status.h"
