#pragma once

#include <span>
#include <vector>

#include "tracer/image/module_set.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// One thread's active covered calls, rebuilt from its branches. It owes nothing to the stack in
/// memory, which a bug may have overwritten.
class CallStack {
public:
    explicit CallStack(const ModuleSet& modules) : modules_(&modules) {}

    void on_branch(const Branch& branch);
    /// Execution has come to covered code, from uncovered code or from the kernel.
    void on_entered(Location location);
    void on_signal(int signal);

    /// The sites of the active calls, the outermost first.
    [[nodiscard]] std::vector<Location> call_sites() const;
    [[nodiscard]] const Branch& last_branch() const { return last_branch_; }
    /// Whether a handler for `signal` has been entered and not left.
    [[nodiscard]] bool is_handling(int signal) const;

private:
    /// A covered call; or, with no site, an entry from outside, such as a callback or a handler.
    struct Frame {
        Location site;
        Location returns_to;
        int signal = 0;
    };

    bool return_to(Location location);
    bool unwind_into(Location location);

    const ModuleSet* modules_;
    std::vector<Frame> frames_;
    Branch last_branch_;
    bool outside_ = true;
    /// A handler has returned, perhaps to a library that will return in its turn.
    bool return_pending_ = false;
    int pending_signal_ = 0;
};

/// The start of the function around `location`, or the location itself if that is not known.
Location function_of(const ModuleSet& modules, Location location);

}  // namespace branchfuzz
