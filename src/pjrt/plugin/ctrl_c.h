#pragma once

#include <cstdint>

// Keeps Ctrl-C from destroying donated arguments, in a host that is Python.
//
// In `params = step(params)`, a KeyboardInterrupt between the call and the assignment loses both the old and the new
// parameters. So the plugin puts a handler for SIGINT in front of Python's. While a Shield lives, and for a moment
// after, that holds back the first press. A second one goes through at once. In a loop that raises one Shield after
// another, the Python package releases the press when the loop goes round.
namespace canter::pjrt::ctrl_c {

// Puts the handler in place again if Python has replaced it. It does nothing off the main thread.
void watch();
// How many presses have reached Python while the handler was in place.
uint64_t presses();

bool is_holding();
// Lets a press that is held back through.
void release();

// For a donating call of the main thread. It may end on any thread.
class Shield {
 public:
  Shield();
  ~Shield();
  Shield(const Shield&) = delete;
  Shield& operator=(const Shield&) = delete;
};

}  // namespace canter::pjrt::ctrl_c
