#pragma once

#include <functional>
#include <span>
#include <vector>

#include "pjrt/plugin/buffer.h"
#include "pjrt/plugin/ctrl_c.h"

// Asynchronous dispatch. Each thread of the host has a stream: a queue of work that another thread does, in order.
// These functions are about the stream of their caller.
//
// Ctrl-C cancels the work that was queued before it as soon as nobody holds its results. The main thread then gets a
// new stream, so that a run that never ends holds up nothing but its own results.
namespace canter::pjrt::stream {

struct Work {
  // They are ready by the time of `run`. If one has failed, so does the work.
  std::vector<Contents> inputs;
  std::function<Result<std::vector<Tensor>>(std::vector<Contents> inputs, const Poll& poll)> run;
  // Whether it must happen even if nobody wants its results.
  bool has_effects = false;
  // Is kept until it is over.
  std::shared_ptr<ctrl_c::Shield> shield;
  // If there is one, it is called when the work fails, whether or not `run` has started.
  std::function<void()> on_failure;
};

struct Queued {
  std::shared_ptr<Completion> completion;
  std::vector<std::shared_ptr<Promise>> results;
};

bool is_idle();
// These fail only if the poll does. The first bounds how far a host runs ahead.
Status wait_for_room(const Poll& poll);
Status wait_until_idle(const Poll& poll);

Queued enqueue(Work work, size_t results);

// Returns when all the streams of the process are idle. Work without effects is cancelled if nobody holds its results.
// When the process ends, so is all that was queued before a Ctrl-C.
enum class Ending : uint8_t { kNone, kOfClient, kOfProcess };
void finish_all(Ending ending);

}  // namespace canter::pjrt::stream
