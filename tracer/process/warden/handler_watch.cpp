#include "tracer/process/warden/handler_watch.h"

#include <elfutils/libdwfl.h>

#include <algorithm>
#include <memory>

namespace branchfuzz::warden {
namespace {

struct FrameSearch {
    const serve::HandledCrash& handled;
    std::optional<bool> is_on_stack{};
};

int look_at_frame(Dwfl_Frame* frame, void* given) {
    constexpr unsigned kDwarfRsp = 7;
    FrameSearch& search = *static_cast<FrameSearch*>(given);
    Dwarf_Word sp = 0;
    Dwarf_Addr pc = 0;
    if (dwfl_frame_reg(frame, kDwarfRsp, &sp) != 0 || !dwfl_frame_pc(frame, &pc, nullptr))
        return DWARF_CB_ABORT;
    if (sp <= search.handled.frame()) return DWARF_CB_OK;
    search.is_on_stack =
        sp == search.handled.frame() + sizeof pc && pc == search.handled.return_address();
    return DWARF_CB_ABORT;
}

/// Whether the handler is among the thread's callers. Nothing if its unwinding tables do not say.
std::optional<bool> is_a_caller(Tracee tracee, const serve::HandledCrash& handled) {
    static const Dwfl_Callbacks kCallbacks{
        .find_elf = dwfl_linux_proc_find_elf,
        .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*,
                             const char*, GElf_Word, char**) { return -1; }};
    const std::unique_ptr<Dwfl, void (*)(Dwfl*)> process(dwfl_begin(&kCallbacks), dwfl_end);
    FrameSearch search{handled};
    if (dwfl_linux_proc_report(process.get(), tracee.tid()) == 0 &&
        dwfl_report_end(process.get(), nullptr, nullptr) == 0 &&
        dwfl_linux_proc_attach(process.get(), tracee.tid(), true) == 0) {
        dwfl_getthread_frames(process.get(), tracee.tid(), look_at_frame, &search);
    }
    return search.is_on_stack;
}

bool has_blocked(Tracee tracee, int signal) {
    return (tracee.blocked_signals() & serve::signal_bit(signal)) != 0;
}

}  // namespace

void HandlerWatch::enter(Tracee tracee, const abi::CrashReport& crash) {
    constexpr int kMostForOne = 5'000;
    constexpr int kMostForAll = 20'000;
    handled_.enter(tracee.tid(), crash, tracee.registers().rsp);
    was_blocked_ = has_blocked(tracee, crash.signal);
    steps_left_ = std::min(kMostForOne, kMostForAll - steps_taken_);
}

void HandlerWatch::observe(Tracee tracee) {
    if (is_stepping()) {
        --steps_left_;
        ++steps_taken_;
    }
    handled_.observe(tracee.tid(), tracee.registers().rsp);
}

bool HandlerWatch::is_inside(Tracee tracee) {
    if (handled_.is_active()) handled_.observe(tracee.tid(), tracee.registers().rsp);
    if (!handled_.is_active() || is_stepping()) return handled_.is_active();
    // With no tables there is only the mask, which siglongjmp restores.
    const bool is_unblocked = was_blocked_ && !has_blocked(tracee, handled_.crash().signal);
    if (!handled_.is_frame_intact(tracee.tid()) ||
        !is_a_caller(tracee, handled_).value_or(!is_unblocked))
        handled_.forget();
    return handled_.is_active();
}

void HandlerWatch::resume(Tracee tracee, int signal) const {
    if (is_stepping()) {
        tracee.step(signal);
    } else if (handled_.is_active()) {
        tracee.resume_until_call(signal);
    } else {
        tracee.resume(signal);
    }
}

}  // namespace branchfuzz::warden
