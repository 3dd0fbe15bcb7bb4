#pragma once

#include <string>

#include "hlo/graph.h"
#include "hlo/text/scanner.h"
#include "stablehlo/module.h"

// A product's precision and algorithm, and a function's result accuracy, in HLO text. Canter is always as accurate as
// the types are, so its HLO has no place for these. Other compilers need them.
namespace canter::translate {

// The frontend attribute of a parameter that holds its input's name.
inline constexpr std::string_view kInputName = "canter_input_name";

// The HLO text of a module that came from `source`, with what the ops there ask for, and the names of its inputs.
std::string write_hlo_text(const hlo::Module& module, const stablehlo::Module& source);

// These read the values of `algorithm` and `result_accuracy`. They give null for one that asks for nothing.
stablehlo::Attr read_algorithm(hlo::text::Scanner& in, stablehlo::Context& context);
stablehlo::Attr read_result_accuracy(hlo::text::Scanner& in, stablehlo::Context& context);

}  // namespace canter::translate
