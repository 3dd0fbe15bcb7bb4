#pragma once

#include "cpu/codegen/schedule.h"
#include "cpu/program/program.h"

namespace canter::cpu {

KernelTraits traits_of(const Nest& nest, const Schedule& schedule);

}  // namespace canter::cpu
