#include "tracer/runtime/kernel/snapshot/snapshot.h"

#include <sys/mman.h>
#include <sys/prctl.h>

#include "tracer/runtime/kernel/outputs.h"

namespace branchfuzz::runtime {
namespace {

bool maps_shared(const Call& call) {
    return call.number == SYS_mmap && (call.args[3] & MAP_SHARED) != 0 &&
           (call.args[2] & PROT_WRITE) != 0;
}

bool is_memory_limited() {
    return std::ranges::any_of(std::array{RLIMIT_AS, RLIMIT_DATA}, [](auto resource) {
        rlimit limit{};
        return sys(SYS_getrlimit, resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
    });
}

/// So that few runs grow it, and fault for the same pages each time.
void grow_stack(const serve::Mapping& stack, Address sp) {
    constexpr std::size_t kRoom = 256 << 10;
    if (std::uint8_t byte = 0; stack.contains(sp) && read_guest(sp - kRoom, byte))
        write_guest(sp - kRoom, byte);
}

}  // namespace

bool Snapshot::can_hold(const Call& call) {
    // A guard page inside a mapping cannot be copied.
    if (call.number == SYS_madvise) return call.number_at(2) != abi::kInstallGuard;
    if (!maps_shared(call)) return true;
    return call.args[1] <= SharedMemory::kLargest &&
           ((call.args[3] & MAP_ANONYMOUS) != 0 ||
            is_private_file(call.kernel.channel(), call.fd(4)));
}

bool Snapshot::capture_files() {
    descriptors_.capture_locks();
    return files_.capture(kernel_.channel(), kernel_.space().arena());
}

std::optional<std::uint32_t> Snapshot::capture_descriptors(std::span<const FileIdentity> outputs) {
    return descriptors_.capture(kernel_, files_, outputs);
}

bool Snapshot::capture_process(int own_start, bool is_to_restore) {
    own_start_ = own_start;
    kernel_.descriptors().reserve_from(own_start);
    descriptors_.close_remade();
    attributes_.capture();
    current_ = &host_.current();
    current_->spare = SpareRegisters::read();
    const std::span<Thread* const> threads = kernel_.scheduler().threads();
    threads_ = kernel_.space().arena().make_array<Thread>(threads.size());
    for (std::size_t i = 0; i < threads_.size(); ++i) threads_[i].copy_from(*threads[i]);
    process_ = kernel_.process();
    next_id_ = kernel_.run().processes.mark().next_id;
    layout_ = kernel_.space().layout();
    return capture_memory() && !threads_.empty() && is_to_restore &&
           pages_.start_watching(own_start);
}

bool Snapshot::capture_memory() {
    for (serve::MemoryMap map; const auto mapping = map.next();) {
        if (mapping->path == "[stack]") grow_stack(*mapping, (*current_)[Reg::rsp]);
    }
    bool fits = true;
    for (serve::MemoryMap map; const auto mapping = map.next();) {
        fits = fits && !Arena::kParking.overlaps({mapping->start, mapping->end});
        // Linux merges the guest's mappings with the runtime's.
        kernel_.space().own_memory().for_each_gap({mapping->start, mapping->end}, [&](Range part) {
            if (mapping->shared)
                fits = shared_memory_.add(*mapping, part, files_, kernel_.space().arena()) && fits;
            fits = fits && mappings_.add(*mapping, part);
        });
    }
    return fits;
}

void Snapshot::enter_fork() {
    if (kernel_.facts().is_reaper) sys(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1);
    attributes_.return_to_folder(!files_.is_empty());
    shared_memory_.follow_files();
    shared_memory_.restore();
    descriptors_.note_new_fork();
    descriptors_.begin_run();
}

void Snapshot::start_tracking() {
    is_tracking_ = true;
    pages_.start_tracking(own_start_, abi::to_word(this));
}

void Snapshot::abandon() {
    is_tracking_ = false;
    pages_.abandon();
    mappings_.abandon();
    descriptors_.close_backups();
    kernel_.descriptors().reserve_from(INT_MAX);
}

bool Snapshot::prepare_for(const Call& call) {
    const Undo undo = call.undo();
    if (undo == Undo::children || call.number == SYS_execve) {
        has_changed_files_ = true;
        if (!std::exchange(has_had_children_, true)) descriptors_.note_unseen_use();
    }
    if (call.proc_file == ProcFile::open_file && undo != Undo::nothing)
        descriptors_.note_unseen_use();
    if (!is_tracking_) return true;
    if (pages_.has_cold()) for_each_output(call, [&](Range range) { pages_.warm(range); });
    if (undo == Undo::mappings) {
        if (maps_shared(call) && (call.args[3] & MAP_ANONYMOUS) == 0)
            has_changed_files_ = has_mapped_files_ = true;
        return mappings_.prepare_for(call);
    }
    // A child of vfork shares only the memory.
    if (&call.kernel != &kernel_) return true;
    switch (undo) {
        case Undo::files: has_changed_files_ = true; return true;
        case Undo::attributes: attributes_.note(call); return true;
        case Undo::inherited:
        case Undo::impossible: return false;
        case Undo::closing: return descriptors_.prepare_to_close(call);
        default: return true;
    }
}

Snapshot::Aftermath Snapshot::note_result(const Call& call, long result) {
    const Undo undo = call.undo();
    const bool is_own = &call.kernel == &kernel_;
    if (is_own) descriptors_.note_result(call, undo, result);
    if (call.number == SYS_mprotect && result == 0 && (call.args[2] & PROT_WRITE) != 0 &&
        shared_memory_.lacks_copy_of(Range::of_pages(call.args[0], call.args[1])))
        has_opened_shared_memory_ = true;
    if (!is_tracking_) return Aftermath::none;
    if (undo == Undo::mappings) {
        mappings_.note_result(call, result);
    } else if (result == -EFAULT && pages_.warm_all()) {
        // The table may not list all that Linux writes.
        return Aftermath::retry;
    }
    if (!is_own) return Aftermath::none;
    // What the guest has given back still counts against its limit.
    if (result == -EMFILE || (result == -ENOMEM && undo == Undo::mappings &&
                              mappings_.has_parked() && is_memory_limited()))
        return Aftermath::abandon_and_retry;

    // Linux must never have to pass over a descriptor of the runtime's.
    constexpr int kMostAtOnce = 8;
    const bool is_crowded = kernel_.descriptors().end() + kMostAtOnce > own_start_;
    return is_crowded || (undo == Undo::unknown && !abi::failed(result)) ? Aftermath::abandon
                                                                         : Aftermath::none;
}

bool Snapshot::have_other_threads_slept() const {
    const std::span<Thread* const> threads = kernel_.scheduler().threads();
    if (!std::ranges::equal(threads, process_.scheduler.threads()) ||
        kernel_.run().processes.mark().next_id != next_id_)
        return false;
    std::size_t awake = 0;
    for (std::size_t i = 0; i < threads.size(); ++i) {
        const Wait& wait = threads[i]->wait;
        if (wait.what != Wait::For::futex || wait.is_woken || wait.deadline != kNever ||
            wait.ticket != threads_[i].wait.ticket)
            ++awake;
    }
    return awake <= 1;
}

bool Snapshot::restore() {
    if (!mappings_.restore(kernel_) || !pages_.restore(kernel_.space().arena(), has_had_children_))
        return false;
    if (pages_.had_faults()) mappings_.shrink_stack();
    descriptors_.end_run(kernel_.descriptors());
    restore_kernel();
    return attributes_.restore(kernel_);
}

void Snapshot::restore_kernel() {
    // No signal of this run must reach the next.
    while (host_.has_mail()) host_.collect([](const siginfo_t&) {});
    process_.signals.install_differences(kernel_, kernel_.signals());
    const bool had_same_threads =
        std::ranges::equal(process_.scheduler.threads(), kernel_.scheduler().threads());
    kernel_.process() = process_;
    kernel_.space().layout() = layout_;

    const std::span<Thread* const> threads = kernel_.scheduler().threads();
    if (!had_same_threads) kernel_.space().keep_only(threads);
    for (std::size_t i = 0; i < threads.size(); ++i) threads[i]->copy_from(threads_[i]);
    host_.switch_to(*current_);
}

void Snapshot::begin_run() {
    const bool are_files_new = has_changed_files() && files_.mend(has_mapped_files_);
    if (are_files_new) {
        shared_memory_.follow_files();
        descriptors_.note_new_files();
    }
    attributes_.return_to_folder(are_files_new);
    descriptors_.begin_run();
    shared_memory_.restore();
    has_changed_files_ = has_mapped_files_ = has_had_children_ = false;
}

}  // namespace branchfuzz::runtime
