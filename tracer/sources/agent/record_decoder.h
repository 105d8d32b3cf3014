#pragma once

#include <memory>

#include "tracer/model/tracer.h"
#include "tracer/sources/agent/remote_modules.h"

namespace branchfuzz {

/// Gives a sink the branches and events of an agent's records, in order, one run after another.
/// Any records are taken; those that make no sense are left out or make a gap.
class RecordDecoder {
public:
    RecordDecoder(const RemoteModules& modules, TraceSink& sink) : modules_(modules), sink_(sink) {}
    virtual ~RecordDecoder() = default;

    void feed(std::span<const abi::Record> records);
    /// Ends a run, or with no outcome a start-up. Returns whether it had no gap.
    bool finish(const Outcome* outcome);

protected:
    /// A record of the source's own: no mark, or a Mark::stop or Mark::leave.
    virtual void take(abi::Record record) = 0;
    virtual void insert(const Event& event);
    /// Comes before the signal of a crash. Returns whether the source has found no gap of its own.
    virtual bool end(const Outcome* /*outcome*/) { return true; }

    void emit(const Branch& branch);

    const RemoteModules& modules_;

private:
    void flush();
    void raise_signal();

    TraceSink& sink_;
    std::vector<Branch> chunk_;
    /// Of an exception that may yet turn out to be the crash.
    int signal_ = 0;
    bool is_whole_ = true;
};

// One for each protocol::Source.
std::unique_ptr<RecordDecoder> make_bts_decoder(const RemoteModules& modules, TraceSink& sink);
std::unique_ptr<RecordDecoder> make_step_decoder(const RemoteModules& modules, TraceSink& sink);
std::unique_ptr<RecordDecoder> make_hook_decoder(const RemoteModules& modules, TraceSink& sink);

/// The feedback of hooks: from a call to the function, or from a function's exit to outside.
std::optional<Edge> hook_edge(abi::Record record, const RemoteModules& modules);

}  // namespace branchfuzz
