#pragma once

#include <deque>

#include "bridge.h"

namespace canter_r {

// The entries of a named list, as arguments of the C API. R/arguments.R has brought them into these forms:
//
//   NULL                                 left out
//   one logical, integer, double or string     that; a double of class "whole" is an integer
//   an external pointer                  a value, a function or an array
//   a function                           a callback, which gets the handle of its region
//   a list                               a dictionary if it has names, and else a list
//
// They are valid as long as this and the list are.
class Arguments {
 public:
  explicit Arguments(SEXP list) : top_(read_list(list)) {}
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;

  const canter_argument* data() const { return top_.data(); }
  size_t size() const { return top_.size(); }
  // Takes what the C function returned, and throws its error or that of a callback.
  void finish(canter_error* error) const { calls_.finish(error); }

 private:
  struct Region {
    RCalls* calls;
    SEXP function;
    canter_callback callback;
  };

  static int build_region(void* context, canter_function* function);
  std::vector<canter_argument> read_list(SEXP list);
  canter_argument read(SEXP given);

  RCalls calls_;
  std::deque<std::string> strings_;
  std::deque<Region> regions_;
  std::deque<std::vector<canter_argument>> lists_;
  std::vector<canter_argument> top_;  // Last, since reading it fills the others.
};

}  // namespace canter_r
