/// A guest as it was before some system call, and the way back there.
///
/// It is captured in the server, which never runs the guest again. Each fork of the server has all
/// of it but what Linux keeps outside the process, or would share between the two: private files,
/// descriptors and shared memory. `begin_run` puts those in place. A fork that `start_tracking` is
/// called in also sees each call of its runs, and `restore` then undoes them.
#pragma once

#include "tracer/runtime/kernel/kernel.h"
#include "tracer/runtime/kernel/snapshot/attributes.h"
#include "tracer/runtime/kernel/snapshot/mappings.h"
#include "tracer/runtime/kernel/snapshot/saved_descriptors.h"
#include "tracer/runtime/kernel/snapshot/shared_memory.h"

namespace branchfuzz::runtime {

class Snapshot {
public:
    Snapshot(Kernel& kernel, HostTask& host) : kernel_(kernel), host_(host) {}

    /// Whether a call that a fork would inherit can be made before the snapshot.
    static bool can_hold(const Call& call);

    // In the server, in this order.
    bool capture_files();
    /// If one cannot be kept, this gives the milestone at which it was made.
    std::optional<std::uint32_t> capture_descriptors(std::span<const FileIdentity> outputs);
    /// The number from which the runtime's own descriptors are; nothing if there is no room for
    /// them.
    [[nodiscard]] std::optional<int> room_for_own() const { return descriptors_.room_for_own(); }
    /// Once the server has moved its own there. False if forks cannot be restored.
    bool capture_process(int own_start, bool is_to_restore);

    [[nodiscard]] const SavedFiles& files() const { return files_; }
    /// In the server, around each fork. The private folders must have been swept before.
    void prepare_fork() { files_.mend(true); }
    void note_ended_fork() const { descriptors_.release_locks(); }

    // In a fork.
    void enter_fork();
    void start_tracking();
    /// The process will not be restored. Its memory and descriptors are as if there were no
    /// snapshot. Its calls are still looked at, for an `obstacle`.
    void abandon();

    /// Before each call. False if it cannot be undone.
    bool prepare_for(const Call& call);
    enum class Aftermath : std::uint8_t {
        none,
        /// The call has failed for the snapshot's sake, and must be made again.
        retry,
        /// The same, after `abandon`.
        abandon_and_retry,
        abandon,
    };
    Aftermath note_result(const Call& call, long result);
    /// For a write that has faulted, and for whoever is about to look at the mappings.
    bool allow_write(Address address) { return pages_.warm({address, address + 1}); }
    void reveal_memory() { pages_.warm_all(); }

    /// The earliest milestone of what the run has used and cannot be put back.
    [[nodiscard]] std::optional<std::uint32_t> obstacle() const {
        return has_opened_shared_memory_ ? 0 : descriptors_.obstacle();
    }
    /// As that of `SavedDescriptors`.
    [[nodiscard]] bool needs_others() const { return descriptors_.needs_others(); }
    /// At the end of a run: finds the obstacles that no call has named.
    void look_for_leavings() { descriptors_.look_for_leavings(); }
    [[nodiscard]] bool has_had_children() const { return has_had_children_; }
    /// Whether all threads but one have waited on a futex throughout the run, as an idle pool does.
    /// No other schedule can then give another run.
    [[nodiscard]] bool have_other_threads_slept() const;
    /// Whether the private folders must be swept before the next run.
    [[nodiscard]] bool has_changed_files() const {
        return has_changed_files_ || descriptors_.has_written_files();
    }

    /// After a run that has left no process. False if this one has to end instead.
    bool restore();
    [[nodiscard]] std::size_t restored_pages() const { return pages_.last_count(); }
    /// After that, when the next input is in place.
    void begin_run();

private:
    bool capture_memory();
    void restore_kernel();

    Kernel& kernel_;
    HostTask& host_;
    int own_start_ = 0;
    bool is_tracking_ = false;
    Thread* current_ = nullptr;
    std::span<Thread> threads_;
    /// That of the first thread or process that a run makes.
    pid_t next_id_ = 0;

    // What the run has done.
    bool has_changed_files_ = false;
    bool has_mapped_files_ = false;
    bool has_had_children_ = false;
    bool has_opened_shared_memory_ = false;

    Attributes attributes_;
    Process process_;
    MemoryLayout layout_;
    Pages pages_;
    Mappings mappings_{pages_};
    SharedMemory shared_memory_;
    SavedDescriptors descriptors_;
    SavedFiles files_;
};

}  // namespace branchfuzz::runtime
