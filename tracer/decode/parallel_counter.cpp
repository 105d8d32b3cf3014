#include "tracer/decode/parallel_counter.h"

#include <tbb/enumerable_thread_specific.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <atomic>
#include <map>
#include <mutex>

#include "tracer/decode/piece_counter.h"

namespace branchfuzz {

struct ParallelCounter::Job {
    struct Piece {
        std::shared_ptr<const CodeLayout> layout;
        std::uint64_t offset;
        std::size_t start;
        std::size_t size;
        bool goes_on;
    };

    /// The pieces, one after the other. Each starts with a PSB, which is the last one's end mark.
    Bytes bytes;
    std::vector<Piece> pieces;
};

class ParallelCounter::Workers {
public:
    Workers(const ModuleSet& modules, const DecodeOptions& options, std::size_t threads)
        : arena_(static_cast<int>(threads)),
          most_waiting_(3 * (threads - 1)),
          workers_([this, &modules, options] {
              return Worker{std::make_unique<PieceCounter>(
                  modules, DecodeOptions{options.cpu, options.arrivals,
                                         [this](const Gap& gap) {
                                             const std::scoped_lock held(mutex_);
                                             gaps_.push_back(gap);
                                         },
                                         options.bytes_before_tables})};
          }) {}

    /// When the others have enough to do, the caller does the job itself. That bounds the memory.
    void run(std::unique_ptr<Job> job) {
        if (waiting_ >= most_waiting_) {
            work(std::move(job));
            return;
        }
        ++waiting_;
        arena_.execute([&] {
            group_.run([this, held = std::make_shared<std::unique_ptr<Job>>(std::move(job))] {
                work(std::move(*held));
                --waiting_;
            });
        });
    }

    [[nodiscard]] bool is_caller_alone() const { return most_waiting_ == 0; }

    /// On the calling thread. `layout` is null if it is that of the thread's last piece.
    void count(ByteView piece, std::uint64_t offset, const CodeLayout* layout, bool goes_on) {
        // With the longest piece on top, and six branches a byte, no count reaches 2^31.
        constexpr std::size_t kMostInTally = 64 << 20;
        Worker& worker = workers_.local();
        if (!goes_on) worker.counter->break_off();
        if (layout != nullptr) worker.counter->set_layout(*layout);
        worker.counter->count(piece, offset);
        worker.bytes_in_tally += piece.size();
        if (worker.bytes_in_tally > kMostInTally) worker.add_up();
    }

    void wait() {
        arena_.execute([&] { group_.wait(); });
    }

    /// An empty job, with the buffer of an earlier one if there is any.
    std::unique_ptr<Job> new_job() {
        const std::scoped_lock held(mutex_);
        if (spare_.empty()) return std::make_unique<Job>();
        std::unique_ptr<Job> job = std::move(spare_.back());
        spare_.pop_back();
        return job;
    }

    std::vector<Gap> take_gaps() {
        const std::scoped_lock held(mutex_);
        return std::exchange(gaps_, {});
    }

    std::vector<Total> take_totals() {
        std::map<Edge, std::int64_t> sums;
        for (Worker& worker : workers_) {
            worker.add_up();
            const std::span<const Edge> edges = worker.counter->settle().counts().edges;
            for (std::size_t i = 0; i < worker.totals.size(); ++i)
                sums[edges[i]] += std::exchange(worker.totals[i], 0);
        }
        std::vector<Total> totals;
        for (const auto& [edge, sum] : sums) {
            if (sum > 0) totals.push_back({edge, static_cast<std::uint64_t>(sum)});
        }
        return totals;
    }

private:
    struct Worker {
        void add_up() {
            EdgeTally& tally = counter->settle();
            const std::span<const std::uint32_t> counts = tally.counts().counts;
            totals.resize(counts.size());
            for (std::size_t i = 0; i < counts.size(); ++i)
                totals[i] += static_cast<std::int32_t>(counts[i]);
            tally.clear_counts();
            bytes_in_tally = 0;
        }

        std::unique_ptr<PieceCounter> counter;
        std::vector<std::int64_t> totals;
        std::size_t bytes_in_tally = 0;
    };

    void work(std::unique_ptr<Job> job) {
        const CodeLayout* layout = nullptr;
        for (const Job::Piece& piece : job->pieces) {
            count(ByteView(job->bytes).subspan(piece.start, piece.size), piece.offset,
                  layout != piece.layout.get() ? piece.layout.get() : nullptr,
                  layout != nullptr && piece.goes_on);
            layout = piece.layout.get();
        }
        job->bytes.clear();
        job->pieces.clear();
        const std::scoped_lock held(mutex_);
        spare_.push_back(std::move(job));
    }

    tbb::task_arena arena_;
    tbb::task_group group_;
    std::size_t most_waiting_;
    std::atomic<std::size_t> waiting_ = 0;
    tbb::enumerable_thread_specific<Worker> workers_;
    std::mutex mutex_;
    std::vector<Gap> gaps_;
    std::vector<std::unique_ptr<Job>> spare_;
};

ParallelCounter::ParallelCounter(const ModuleSet& modules, const DecodeOptions& options,
                                 std::size_t threads, std::size_t job_size)
    : PtDecoder(options, job_size / 8),
      job_size_(job_size),
      workers_(std::make_unique<Workers>(modules, options, threads)),
      job_(workers_->new_job()) {}

ParallelCounter::~ParallelCounter() {
    try {
        workers_->wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the caller has given up
    }
}

std::vector<ParallelCounter::Total> ParallelCounter::take_totals() {
    return workers_->take_totals();
}

void ParallelCounter::decode(ByteView piece, std::uint64_t offset) {
    if (workers_->is_caller_alone()) {
        // A copy into a job would push the decoder's tables out of the cache.
        const bool goes_on = std::exchange(goes_on_, true);
        workers_->count(piece, offset, goes_on ? nullptr : layout_.get(), goes_on);
        for (const Gap& gap : workers_->take_gaps()) report(gap);
        return;
    }
    job_->pieces.push_back(
        {layout_, offset, job_->bytes.size(), piece.size(), std::exchange(goes_on_, true)});
    job_->bytes.insert(job_->bytes.end(), piece.begin(), piece.end());
    if (job_->bytes.size() >= job_size_) submit();
}

void ParallelCounter::on_layout(const CodeLayout& layout) {
    goes_on_ = false;
    if (layout != *layout_) layout_ = std::make_shared<CodeLayout>(layout);
}

void ParallelCounter::on_finish() {
    goes_on_ = false;
    submit();
    workers_->wait();
    for (const Gap& gap : workers_->take_gaps()) report(gap);
}

void ParallelCounter::submit() {
    job_->bytes.insert(job_->bytes.end(), kEndMarkSize, kEndMark);
    workers_->run(std::exchange(job_, workers_->new_job()));
    for (const Gap& gap : workers_->take_gaps()) report(gap);
}

}  // namespace branchfuzz
