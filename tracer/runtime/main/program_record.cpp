#include "tracer/runtime/main/program_record.h"

#include <unistd.h>

#include "tracer/runtime/main/shared_area.h"

namespace branchfuzz::runtime {
namespace {

bool is_piped(int fd, std::span<const FileIdentity> outputs) {
    struct stat status{};
    sys(SYS_fstat, fd, &status);
    return (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) &&
           std::ranges::count(outputs, FileIdentity::of(status)) == 0;
}

}  // namespace

abi::ExecutedProgram* record_program(abi::Channel& channel, const abi::Path& program) {
    const std::uint32_t position = channel.survey.program_count++;
    if (!channel.settings.surveys || position >= channel.survey.programs.size()) return nullptr;

    SharedArea& shared = SharedArea::of(channel);
    const auto own_id = static_cast<pid_t>(sys(SYS_getpid));
    ProcessRecord* const process = shared.run.processes.find(own_id);
    const std::span<const FileIdentity> outputs = shared.start_up.output().files();
    abi::ExecutedProgram& record = channel.survey.programs[position];
    record.path.assign(program.view());
    record.parent = process != nullptr ? std::exchange(process->inheritance.program, position)
                                       : abi::ExecutedProgram::kNoParent;
    record.is_first_process = own_id == shared.run.processes.first_id();
    record.has_read_input = false;
    record.is_piped = is_piped(STDIN_FILENO, outputs) || is_piped(STDOUT_FILENO, outputs);
    return &record;
}

}  // namespace branchfuzz::runtime
