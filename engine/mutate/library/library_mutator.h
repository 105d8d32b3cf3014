#pragma once

#include <optional>

#include "engine/mutate/byte_mutator.h"
#include "engine/mutate/library/protocol.h"
#include "tracer/base/files.h"
#include "tracer/process/contained_program.h"

namespace branchfuzz {

struct MutatorLibrary {
    enum class Interface : std::uint8_t { afl, libfuzzer };

    /// Whether the file has a mutator or a crossover for libFuzzer. It runs none of its code.
    static bool is_in_harness(const fs::path& harness);
    /// Whether the file has `afl_custom_fuzz_send`. It runs none of its code.
    static bool sends_inputs(const fs::path& library);

    /// Its program is the library, and the rest says how that is contained.
    TargetSpec spec;
    Interface interface = Interface::afl;
    /// While it works, the built-in mutators are not used.
    bool is_exclusive = false;
};

/// A user's mutator, in a process of its own that is started again if it crashes or hangs.
///
/// Any call throws an Error, which names the library, if that turns out to be of no use.
class LibraryMutator final : public Mutator {
public:
    LibraryMutator(const MutatorLibrary& library, Tokens& tokens, std::size_t largest,
                   std::uint64_t seed);
    LibraryMutator(const LibraryMutator&) = delete;
    LibraryMutator& operator=(const LibraryMutator&) = delete;
    ~LibraryMutator() override;

    [[nodiscard]] std::string name() const override { return library_.spec.program().filename(); }
    [[nodiscard]] bool suits(const Parent& parent) const override;
    void mutate(const Parent& parent, std::span<const Parent> donors,
                std::vector<Mutant>& mutants) override;
    [[nodiscard]] bool has_more() const override { return has_more_; }
    void go_on(std::vector<Mutant>& mutants) override;
    bool trim(Reducer& reducer) override;
    [[nodiscard]] bool finishes() const override {
        return can(mutator_protocol::can_post_process | mutator_protocol::can_post_run);
    }
    void finish(std::vector<Mutant>& mutants) override;

    [[nodiscard]] bool is_exclusive() const override {
        return library_.is_exclusive && !can(mutator_protocol::can_only_cross);
    }

private:
    using Message = mutator_protocol::Message;
    using Call = mutator_protocol::Call;

    [[nodiscard]] bool can(unsigned abilities) const { return (abilities_ & abilities) != 0; }
    bool start();
    std::optional<Message> exchange(Message message);
    /// Nothing if the library has failed.
    std::optional<Message> call(Message message);
    void ask_for_mutants(Message request, std::vector<Mutant>& mutants);
    void change_each(Call how, std::vector<Mutant>& mutants);

    const MutatorLibrary& library_;
    std::size_t largest_;
    Random random_;
    /// What a library's havoc is stacked on.
    ByteMutator bytes_;
    std::optional<ContainedProgram> helper_;
    Descriptor socket_;
    unsigned abilities_ = 0;
    bool has_more_ = false;
    /// Other calls that work meanwhile do not count.
    Call failing_call_ = Call::done;
    int failures_in_a_row_ = 0;
    /// The runs that it has yet to hear of.
    std::uint32_t runs_ = 0;
};

}  // namespace branchfuzz
