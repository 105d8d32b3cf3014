#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "tracer/decode/pt_decoder.h"
#include "tracer/image/module_set.h"

namespace branchfuzz {

/// Counts the edges of a long PT stream on several threads, in bounded memory. A PSB+ says where
/// execution is, so the stream is cut there with no edge lost. Gaps are reported in no order, on
/// the thread that feeds. One that falls on a cut may be missed, or reported twice.
class ParallelCounter final : public PtDecoder {
public:
    ParallelCounter(const ModuleSet& modules, const DecodeOptions& options, std::size_t threads,
                    std::size_t job_size = 512 << 10);
    ~ParallelCounter() override;

    struct Total {
        Edge edge;
        std::uint64_t count;
    };
    /// The edges of the streams that were finished since the last call, sorted.
    std::vector<Total> take_totals();

private:
    struct Job;
    class Workers;

    void decode(ByteView piece, std::uint64_t offset) override;
    void on_event(const Event& /*event*/) override { goes_on_ = false; }
    void on_layout(const CodeLayout& layout) override;
    void on_finish() override;
    void submit();

    std::size_t job_size_;
    std::unique_ptr<Workers> workers_;
    std::unique_ptr<Job> job_;
    std::shared_ptr<const CodeLayout> layout_ = std::make_shared<CodeLayout>();
    /// The next piece continues the last.
    bool goes_on_ = false;
};

}  // namespace branchfuzz
