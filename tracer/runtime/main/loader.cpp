#include "tracer/runtime/main/loader.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "tracer/abi/runtime_start.h"
#include "tracer/runtime/main/guest_stack.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

constexpr std::size_t kPathParameter = 2;
constexpr std::size_t kNameParameter = 3;

abi::Path path_in(const StartStack& start, std::size_t parameter) {
    abi::Path path;
    path.assign(start.environment[parameter] + 1);
    return path;
}

/// A fixed-address program may count on a heap just above it. Any other gets one where Linux puts
/// those of position-independent programs, well above the runtime's.
Address heap_start(const ElfFile& program, const LoadedImage& image) {
    constexpr Address kGap = Address{64} << 30;
    return program.is_position_independent() ? abi::page_ceil(sys(SYS_brk, 0)) + kGap
                                             : image.extent.end;
}

/// Makes cmdline, environ, auxv and stat under /proc describe the guest. It needs no privilege, but
/// Linux may have been built without it.
void describe_to_linux(const LoadedImage& program, const GuestStack& stack) {
    const auto own_heap = static_cast<Address>(sys(SYS_brk, 0));
    const prctl_mm_map map{.start_code = program.extent.start,
                           .end_code = program.extent.end,
                           .start_data = program.extent.start,
                           .end_data = program.extent.end,
                           .start_brk = own_heap,
                           .brk = own_heap,
                           .start_stack = stack.pointer,
                           .arg_start = stack.arguments.start,
                           .arg_end = stack.arguments.end,
                           .env_start = stack.environment.start,
                           .env_end = stack.environment.end,
                           .auxv = reinterpret_cast<__u64*>(stack.auxiliary.start),
                           .auxv_size = static_cast<std::uint32_t>(stack.auxiliary.size()),
                           .exe_fd = ~0U};
    sys(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map, 0);
}

}  // namespace

Loader::Loader(abi::Channel& channel, const StartStack& start)
    : channel_(channel),
      start_(start),
      path_(path_in(start, kPathParameter)),
      executable_(channel, path_.c_str()) {
    check(executable_.error());
}

void Loader::check(long result) const {
    if (result == 0) return;
    serve::refuse(channel_, {"cannot load ", path_.view(), ": ", serve::error_text(result),
                             ".\nCheck that it runs on its own, and within -m."});
}

Address Loader::load(Kernel& kernel, Thread& thread, RuntimeCache& cache) {
    const ElfFile& program = executable_.program();
    const std::uint64_t slot_size = program.slot_size();
    const Address slot = slot_size != 0 ? cache.program_slot(slot_size) : 0;
    if (slot != 0) kernel.space().disown({slot, slot + slot_size});
    Images images;
    check(program.load(images.program, slot));
    if (executable_.loader() != nullptr) check(executable_.loader()->load(images.loader));
    kernel.facts().loader = images.loader.extent;

    const abi::Path name = path_in(start_, kNameParameter);
    const std::string_view shown = name.view().starts_with("/dev/fd/") ? path_.view() : name.view();
    shown.substr(shown.rfind('/') + 1).copy(thread.name.data(), thread.name.size() - 1);
    sys(SYS_prctl, PR_SET_NAME, thread.name.data());
    const Address heap = heap_start(program, images.program);
    kernel.space().layout().heap = {heap, heap};

    const GuestStack stack =
        build_stack(kernel, start_, executable_.script_arguments(), images, name.c_str());
    describe_to_linux(images.program, stack);
    thread[Reg::rsp] = stack.pointer;
    thread.pc = executable_.loader() != nullptr ? images.loader.entry : images.program.entry;
    if (images.program.executable_stack) {
        sys(SYS_mprotect, kernel.space().first_stack().end - abi::kPageSize, abi::kPageSize,
            PROT_READ | PROT_WRITE | PROT_EXEC | PROT_GROWSDOWN);
    }
    return images.program.entry;
}

}  // namespace branchfuzz::runtime
