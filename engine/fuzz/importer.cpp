#include "engine/fuzz/importer.h"

#include <algorithm>

#include "engine/fuzz/pause.h"
#include "engine/fuzz/scheduler.h"
#include "engine/mutate/input_size.h"

namespace branchfuzz {

Importer::Importer(Inbox inbox) : inbox_(std::move(inbox)) {
    look();
    thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void Importer::watch(const std::stop_token& stop) {
    // However many files there are, looking takes about 3% of a core.
    constexpr int kRestPerLook = 30;
    using std::chrono::nanoseconds;
    while (
        pause_for(std::max<nanoseconds>(look_time_ * kRestPerLook, std::chrono::seconds(1)), stop))
        look();
}

void Importer::look() {
    const auto start = std::chrono::steady_clock::now();
    std::vector<Inbox::Delivery> deliveries = inbox_.look();
    look_time_ = std::chrono::steady_clock::now() - start;
    const std::scoped_lock held(mutex_);
    for (Inbox::Delivery& delivery : deliveries) {
        std::ranges::reverse(delivery.files);
        waiting_.push_back(std::move(delivery));
    }
}

std::optional<Inbox::Delivery> Importer::next() {
    const std::scoped_lock held(mutex_);
    if (waiting_.empty()) return std::nullopt;
    std::vector<std::string>& files = waiting_.back().files;
    Inbox::Delivery batch{waiting_.back().source};
    for (std::uintmax_t bytes = 0;
         !files.empty() && batch.files.size() < Scheduler::kBatchSize && bytes < kMostBatchBytes;
         files.pop_back()) {
        std::error_code gone;
        const std::uintmax_t size =
            fs::file_size(batch.files.emplace_back(std::move(files.back())), gone);
        bytes += gone ? 0 : size;
    }
    if (files.empty()) waiting_.pop_back();
    return batch;
}

std::vector<Bytes> read_new_inputs(const std::vector<std::string>& files, std::size_t largest,
                                   KnownInputs& known) {
    std::vector<Bytes> inputs;
    for (const std::string& path : files) {
        // libFuzzer removes an input when it finds a shorter one.
        std::error_code gone;
        const std::uintmax_t size = fs::file_size(path, gone);
        std::optional<Bytes> input = gone ? std::nullopt : read_input({path, size}, largest);
        if (input && !input->empty() && known.add(*input)) inputs.push_back(std::move(*input));
    }
    return inputs;
}

}  // namespace branchfuzz
