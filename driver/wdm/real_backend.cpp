#include "driver/wdm/backend.h"
#include "driver/wdm/windows_machine.h"

namespace branchfuzz::driver {
namespace {

void on_pmi(void* trap_frame);
void on_dpc(KDPC* dpc, void* context, void* first, void* second);

constinit WindowsMachine machine(on_pmi, on_dpc);
constinit Profiler profiler(machine);

void on_pmi(void* /*trap_frame*/) {
    profiler.on_pmi();
}

void on_dpc(KDPC* /*dpc*/, void* /*context*/, void* /*first*/, void* /*second*/) {
    profiler.on_dpc();
}

}  // namespace

constinit const Backend kBackend{L"\\Device\\BranchfuzzBts", L"\\DosDevices\\Global\\BranchfuzzBts",
                                 profiler, nullptr};

}  // namespace branchfuzz::driver
