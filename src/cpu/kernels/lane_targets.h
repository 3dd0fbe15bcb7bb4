#pragma once

// As targets.h, but where the compiler's baseline has no vectors that Highway knows, this takes its scalar target. For
// kernels of small matrices, emulated vectors would gain little and take most of the time to compile. Files that
// share a layout of lanes must all make the same choice.
#define HWY_BROKEN_EMU128 1

#include "cpu/kernels/targets.h"
