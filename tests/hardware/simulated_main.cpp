/// branchfuzz-simulated: the whole command line on the simulated PMU, for tests. With
/// BRANCHFUZZ_FAULTS set, the PMU has interrupts, overflows, gaps and little locked memory.
#include "engine/cli/command_line.h"
#include "tests/hardware/simulated_pmu.h"
#include "tracer/base/log.h"

int main(int argc, char** argv) {
    using namespace branchfuzz;
    testing::SimulatedPmu pmu;
    if (std::getenv("BRANCHFUZZ_FAULTS") != nullptr) {
        pmu.faults = {.interrupts = 100, .overflows = 30, .partial_records = 200};
        pmu.lock_limit = 3 << 20;
        pmu.failing_mappings = {2, 9};
    }
    note("the PMU is simulated: no hardware traces this program");
    return run_command_line({argv, argv + argc});
}
