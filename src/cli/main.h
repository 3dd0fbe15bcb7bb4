#pragma once

namespace canter::cli {

// Reads the command line, and runs the command that it names.
int canter_main(int argc, char** argv);

}  // namespace canter::cli
