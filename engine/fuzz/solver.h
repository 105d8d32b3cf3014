#pragma once

#include <memory>
#include <unordered_map>

#include "engine/mutate/checksums.h"
#include "engine/mutate/mutator.h"
#include "tracer/model/tracer.h"

namespace branchfuzz {

/// Gets an input past the compares that it fails, since branch traces carry no values.
///
/// It colours the input, logs the compares of both versions under a tracer of its own, and tries
/// the replacements that they suggest. If the target checks a checksum, each input that is tried
/// has that repaired first. Of a large input it sees only the first window.
class Solver {
public:
    using Trial = std::function<std::vector<bool>(std::span<const Bytes>)>;

    /// The worker's side. Each takes any number of inputs.
    struct Trials {
        /// Which of them take the path of the input that is being solved.
        Trial compare_paths;
        /// Which of them are new to the corpus, where they then go.
        Trial try_inputs;
        /// Whether the campaign has ended meanwhile.
        std::function<bool()> is_over;
    };

    /// `tracer` must give compares.
    Solver(std::unique_ptr<Tracer> tracer, Mutator& mutator, std::size_t largest_input,
           std::uint64_t seed)
        : tracer_(std::move(tracer)), mutator_(mutator), largest_(largest_input), random_(seed) {}

    struct Limits {
        /// Of the usual number of runs.
        double share = 1;
        /// For an ordinary run of the input, and of a variant that is not much slower.
        Duration timeout{};
        Duration cut_off{};
        /// For all the runs that log, after the first.
        Duration total = std::chrono::seconds(8);
    };

    void give_up_snapshots(const std::string& reason) { tracer_->give_up_snapshots(reason); }

    /// Starts its copy of the target, and has the code of one run translated. `solve` would too.
    void warm_up(ByteView input, Duration timeout);

    /// Returns how many runs logged their compares.
    std::uint64_t solve(ByteView input, const Limits& limits, const Trials& trials);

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
    Observed observe_first(ByteView input, const Limits& limits);
    Observed observe(Bytes input);
    Colouring colour(const Bytes& input);
    std::vector<bool> keep_path(std::vector<Bytes>& variants);
    void try_replacements(const Bytes& input, std::vector<Replacement> replacements);
    void follow_loops(const Observed& plain, const std::vector<Replacement>& replacements);
    void try_digits(const Bytes& input, const Bytes& coloured);
    std::vector<bool> try_inputs(std::vector<Bytes>& inputs);
    std::vector<bool> put_to_trial(std::vector<Bytes>& inputs, const Trial& trial);
    [[nodiscard]] Bytes with_rest(ByteView start) const;

    std::unique_ptr<Tracer> tracer_;
    Mutator& mutator_;
    std::size_t largest_;
    Random random_;
    Checksums checksums_;
    Observe observe_ = [this](Bytes input) { return observe(std::move(input)); };
    /// For how many inputs each goal has been tried, and each loop followed.
    std::unordered_map<std::uint64_t, unsigned> tries_;
    std::unordered_map<std::uint32_t, unsigned> loops_followed_;

    // Of the current call.
    const Trials* trials_ = nullptr;
    /// What follows the first window of a large input.
    ByteView rest_;
    std::size_t most_at_once_ = 0;
    Duration timeout_{};
    bool repairs_ = false;
    double share_ = 1;
    std::uint64_t observations_ = 0;
    /// For runs that log. Repairs make thousands of them, and some variants are very slow.
    Duration time_left_{};
    Duration last_duration_{};
};

}  // namespace branchfuzz
