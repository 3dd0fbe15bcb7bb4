#include "core.h"

NB_MODULE(_core, m) {
  using namespace canter::python;
  // Handles may outlive the interpreter in caches and in the frames of other threads.
  nb::set_leak_warnings(false);
  m.attr("version") = CANTER_VERSION;
  bind_errors();
  bind_program(m);
  bind_ops(m);
  bind_parameters(m);
  bind_graph(m);
  bind_executable(m);
  bind_plugin(m);
}
