#pragma once

// As targets.h, for the code under SmallMatrixKernel. Where the compiler's baseline has no vectors that Highway knows,
// this takes its scalar target. Emulated vectors would be no faster here, and take most of the time to compile.
#define HWY_BROKEN_EMU128 1

#include "cpu/kernels/targets.h"
