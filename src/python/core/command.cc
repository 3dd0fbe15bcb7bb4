#include "cli/main.h"

// The `canter` command of a wheel, which _canter_command.py calls. A program of its own would be a third copy of the
// compiler there, after this extension and the plugin.
extern "C" __attribute__((visibility("default"))) int canter_command(int argc, char** argv) {
  return canter::cli::canter_main(argc, argv);
}
