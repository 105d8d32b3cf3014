#pragma once

#include <optional>
#include <vector>

#include "tracer/base/dense_index.h"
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
    /// The branch by which the thread last left covered code, or the call if that was a PLT stub.
    [[nodiscard]] Location last_exit() const;
    /// A recent return that went where no call had come from.
    [[nodiscard]] std::optional<Location> wild_return() const;
    /// Whether a handler for `signal` has been entered, and the interrupted code not resumed.
    [[nodiscard]] bool is_handling(int signal) const;

private:
    /// A covered call; or, with no site, an entry from outside, such as a callback or a handler.
    struct Frame {
        Location site;
        Location returns_to;
        Location callee;
        int signal = 0;
    };

    void on_return(const Branch& branch);
    [[nodiscard]] bool is_in_stub(Location location) const;
    bool return_to(Location location);
    bool unwind_into(Location location);

    const ModuleSet* modules_;
    std::vector<Frame> frames_;
    Branch last_branch_;
    std::uint64_t branches_ = 0;
    /// Every address that a call has left to return to. Coroutines return to them out of order.
    DenseIndex<Location> return_addresses_;
    Location wild_return_;
    std::uint64_t wild_return_at_ = 0;
    bool outside_ = true;
    /// The signal whose handler has returned, perhaps to a library that will return in its turn.
    int returned_signal_ = 0;
    int pending_signal_ = 0;
};

/// The start of the function around `location`, or the location itself if that is not known.
Location function_of(const ModuleSet& modules, Location location);

}  // namespace branchfuzz
