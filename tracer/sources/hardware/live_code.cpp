#include "tracer/sources/hardware/live_code.h"

#include <fcntl.h>
#include <fmt/format.h>

#include "tracer/serve/module_registry.h"
#include "tracer/sources/vdso.h"

namespace branchfuzz {

void LiveCode::forget_processes(std::uint32_t kept) {
    std::erase_if(processes_, [&](const auto& process) { return process.first != kept; });
}

void LiveCode::take(const perf::KernelRecord& record) {
    if (record.kind == perf::KernelRecord::Kind::exec) processes_[record.pid] = {};
    if (record.kind == perf::KernelRecord::Kind::code) add_mapping(record);
    if (record.kind == perf::KernelRecord::Kind::fork && record.pid != record.parent)
        processes_[record.pid] = processes_[record.parent];
}

bool LiveCode::is_launcher(abi::ModuleNumber program) const {
    const std::string_view path = channel_.modules.records.at(program).path.view();
    bool found = false;
    for (const char* launcher : channel_.settings.launchers) found = found || path == launcher;
    return found;
}

void LiveCode::add_mapping(const perf::KernelRecord& record) {
    const serve::ModuleCode code = serve::identify_code(
        channel_, {.file_offset = record.file_offset, .executable = true, .path = record.path});
    Location first = channel_modules_.locate(code.start);
    if (record.path == "[vdso]") {
        if (vdso_ == ModuleId::none) vdso_ = modules_.add(own_vdso());
        first = {vdso_, 0};
    }
    Process& process = processes_[record.pid];
    if (!process.is_launcher) process.is_launcher = is_launcher(code.start.module);
    const bool is_covered = code.covered && !*process.is_launcher;
    process.layout.add(RuntimeAddress{record.start}, record.size, first, is_covered);
    if (is_covered && filtered_.insert(code.start.module).second) add_filters(code.start.module);
}

void LiveCode::add_filters(abi::ModuleNumber number) {
    const abi::ModuleRecord& module = channel_.modules.records[number];
    // The kernel splits a filter at spaces and commas, so a path may not be written in one.
    const std::string path(module.path.view());
    const int file = filtered_files_.emplace_back(open(path.c_str(), O_PATH | O_CLOEXEC)).get();
    for (const abi::CodeSegment& segment : module.segments) {
        if (segment.size == 0) continue;
        filters_.push_back(fmt::format("filter {:#x}/{:#x}@/proc/self/fd/{}", segment.file_offset,
                                       segment.size, file));
    }
}

std::string LiveCode::filter_text() const {
    return fmt::format("{}", fmt::join(filters_, ","));
}

}  // namespace branchfuzz
