#pragma once

#include <span>
#include <string>
#include <vector>

#include "stablehlo/module.h"

// The names by which a caller may give a function's inputs. They are an attribute of the function, since no form of a
// program keeps the names of values. It has an entry for each input with tuples flattened, as callers count them.
namespace canter::stablehlo {

// `names` has one for each argument, which may be empty. The members of a tuple `t` are `t.0`, `t.1` and so on.
void set_input_names(Context& context, Function function, std::span<const std::string> names);

// One for each flattened input; empty for those that have none.
std::vector<std::string> input_names(Function function);

}  // namespace canter::stablehlo
