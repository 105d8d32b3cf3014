#include "tracer/serve/check.h"

#include "tracer/serve/file.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::serve {
namespace {

abi::Channel* fault_channel = nullptr;

}  // namespace

void report_faults_to(abi::Channel& channel) {
    fault_channel = &channel;
}

void fail_check(std::string_view what, std::string_view file, unsigned line) {
    if (fault_channel == nullptr) __builtin_trap();
    fault_channel->control.is_own_fault = true;
    refuse(*fault_channel,
           {"a check has failed inside branchfuzz: ", what, " (", file, ":", Digits(line).view(),
            ").\nThat is our fault, and no crash of the program. Please report it."});
}

}  // namespace branchfuzz::serve
