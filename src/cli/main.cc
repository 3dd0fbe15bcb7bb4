#include "cli/main.h"

int main(int argc, char** argv) { return canter::cli::canter_main(argc, argv); }
