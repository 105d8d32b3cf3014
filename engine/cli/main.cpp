#include "engine/cli/command_line.h"

int main(int argc, char** argv) {
    return branchfuzz::run_command_line({argv, argv + argc});
}
