#pragma once

#include <unordered_map>

#include "engine/edit/reducer.h"
#include "engine/fuzz/observer.h"
#include "engine/mutate/look_ups.h"
#include "engine/mutate/losses.h"
#include "engine/mutate/mutator.h"
#include "engine/mutate/random.h"
#include "engine/mutate/table_searches.h"
#include "engine/mutate/tokens.h"

namespace branchfuzz {

/// Gets an input past the compares that it fails, since branch traces carry no values.
///
/// It learns the input's layout, colours it, logs the compares of both versions, and tries the
/// replacements that they suggest. Each input that is tried has its sums mended first. Of a large
/// input it sees only the first window.
class Solver {
public:
    /// The worker's side. Each takes any number of inputs.
    struct Trials {
        /// Which of them take the path of the input that is being solved.
        Reducer::Trial compare_paths;
        Losses losses;
        /// Which of them are new to the corpus, where they then go.
        std::function<std::vector<bool>(std::vector<Mutant>&)> try_inputs;
        /// Whether the campaign has ended meanwhile.
        std::function<bool()> is_over;
    };

    /// `tracer` must give compares.
    Solver(std::unique_ptr<Tracer> tracer, Tokens& tokens, std::size_t largest_input,
           std::uint64_t seed)
        : observer_(std::move(tracer), largest_input),
          tokens_(tokens),
          largest_(largest_input),
          random_(seed) {}

    [[nodiscard]] Observer& observer() { return observer_; }

    /// Adds what it learns to `layout`, in about `learning_runs`.
    void solve(ByteView input, Layout& layout, std::size_t learning_runs,
               const Observer::Limits& limits, const Trials& trials);

    /// Only tries the replacements for goals that are new, which is what takes a focus a step on.
    void solve_quickly(ByteView input, const Layout& layout, const Observer::Limits& limits,
                       const Trials& trials);

    /// Gives mutants of `parent` the sums of unknown kinds that the target expects.
    void mend(const Parent& parent, std::span<Mutant> mutants, const Observer::Limits& limits);

private:
    struct Colouring {
        Bytes input;
        /// The middles of the stretches that could not be changed.
        std::vector<std::size_t> bytes_that_matter;
    };

    [[nodiscard]] std::size_t allowed(std::size_t runs) const {
        return std::min(most_at_once_,
                        static_cast<std::size_t>(share_ * static_cast<double>(runs)));
    }
    Observed begin(ByteView input, const Layout& layout, const Observer::Limits& limits,
                   const Trials& trials);
    Observe observe_with(const Layout& layout);
    Colouring colour_with_sums(const Observed& plain, bool has_searched_sums);
    void learn_lengths(std::size_t runs);
    Colouring colour();
    void try_replacements(const Mutant& input, std::vector<Replacement> replacements,
                          bool cuts_off = false);
    void look_past_end(const Observed& plain);
    void follow_loops(const Observed& plain, const std::vector<Replacement>& replacements);
    void try_look_ups(const Observed& plain, const Observed& coloured,
                      const std::vector<Replacement>& replacements);
    void try_table_entries(const Observed& plain);
    void try_digits(const Bytes& coloured);
    /// These have the input's layout.
    [[nodiscard]] std::vector<Mutant> as_variants(std::vector<Bytes> inputs) const;
    std::vector<bool> put_to_trial(
        std::vector<Mutant>& inputs,
        const std::function<std::vector<bool>(std::vector<Mutant>&)>& trial);
    void repair(std::span<Mutant> inputs);

    Observer observer_;
    Tokens& tokens_;
    std::size_t largest_;
    Random random_;
    Checksums checksums_;
    LookUps look_ups_;
    std::uint64_t look_up_observations_ = 0;
    TableSearches searches_;
    std::uint64_t search_observations_ = 0;
    /// For how many inputs each goal has been tried, each loop followed, and each compare been
    /// given a far longer input.
    std::unordered_map<std::uint64_t, unsigned> tries_;
    std::unordered_map<std::uint32_t, unsigned> loops_followed_;
    std::unordered_map<std::uint32_t, unsigned> far_tries_;

    // Of the current call.
    const Trials* trials_ = nullptr;
    Mutant input_;
    Observe observe_ = observe_with(input_.layout);
    std::size_t most_at_once_ = 0;
    double share_ = 1;
};

}  // namespace branchfuzz
