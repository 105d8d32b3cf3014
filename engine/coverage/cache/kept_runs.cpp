#include "engine/coverage/cache/kept_runs.h"

#include <future>

#include "engine/store/varint.h"
#include "tracer/base/interrupt.h"

namespace branchfuzz {
namespace {

void append_texts(Bytes& out, const std::vector<std::string>& texts) {
    append_varint(out, texts.size());
    for (const std::string& text : texts) append_text(out, text);
}

std::vector<std::string> take_texts(ByteView& bytes) {
    std::vector<std::string> texts;
    for (std::uint64_t left = take_varint(bytes); left != 0; --left)
        texts.push_back(take_text(bytes));
    return texts;
}

}  // namespace

void append_messages(Bytes& out, const std::vector<LogMessage>& messages) {
    append_varint(out, messages.size());
    for (const LogMessage& message : messages) {
        append_text(out, message.label);
        append_text(out, message.text);
    }
}

std::vector<LogMessage> take_messages(ByteView& bytes) {
    std::vector<LogMessage> messages;
    for (std::uint64_t left = take_varint(bytes); left != 0; --left)
        messages.push_back({take_text(bytes), take_text(bytes)});
    return messages;
}

std::optional<KeptRuns> KeptRuns::of(CacheEntry entry) try {
    KeptRuns kept{std::move(entry)};
    ByteView bytes = kept.entry.summary;
    for (std::uint64_t left = take_varint(bytes); left != 0; --left) {
        kept.runs.push_back({{take_varint(bytes), take_varint(bytes)},
                             static_cast<std::uint32_t>(take_varint(bytes)),
                             take_text(bytes)});
    }
    kept.findings = {take_texts(bytes), take_messages(bytes)};
    kept.module_paths = take_texts(bytes);
    return kept;
} catch (const DamagedRecord&) {
    return std::nullopt;
}

void KeptRuns::play(ModuleSet& modules, Arrivals arrivals,
                    const std::function<void(std::size_t, const RunUnpacker&)>& read) const {
    ModuleNumbers numbers;
    for (const std::string& path : module_paths) numbers.append(modules.add_file(path));
    RunUnpacker unpacker(numbers, arrivals);
    std::size_t position = 0;
    // Each piece is decompressed while the one before it is read.
    const auto fetch = [&](std::size_t piece) {
        return std::async([this, piece] {
            return piece < entry.pieces.size() ? entry.unpack(entry.pieces[piece]) : Bytes();
        });
    };
    std::future<Bytes> next = fetch(0);
    for (std::size_t piece = 0; piece < entry.pieces.size(); ++piece) {
        throw_if_interrupted();
        const Bytes content = next.get();
        next = fetch(piece + 1);
        for (ByteView rest = content; !rest.empty() && position < runs.size();) {
            unpacker.take(rest);
            read(position++, unpacker);
        }
    }
    if (position != runs.size()) throw DamagedRecord("it lacks some of its runs");
}

void RunKeeper::add(const Run& run, KeptRun kept) {
    // Large enough for many runs to be compressed against each other, and small enough for the
    // processor's cache.
    constexpr std::size_t kPieceSize = 1 << 20;
    runs_.push_back(std::move(kept));
    packer_.append(run, piece_);
    if (piece_.size() < kPieceSize) return;
    draft_.add_piece(piece_);
    piece_.clear();
}

std::optional<std::uint64_t> RunKeeper::finish(Footprint footprint, std::int64_t start,
                                               const RunFindings& findings,
                                               const ModuleSet& modules) {
    std::vector<std::string> paths;
    std::vector<UsedPath> files;
    for (const ModuleId id : packer_.numbers().ids()) {
        if (modules.at(id).path.empty()) return std::nullopt;
        files.push_back({paths.emplace_back(modules.at(id).path)});
    }
    const std::optional<Footprint> of_modules = Footprint::of(files, start);
    if (!of_modules) return std::nullopt;
    footprint.add(*of_modules);

    draft_.add_piece(piece_);
    Bytes summary;
    append_varint(summary, runs_.size());
    for (const KeptRun& run : runs_) {
        append_varint(summary, run.digest.size);
        append_varint(summary, run.digest.hash);
        append_varint(summary, run.input);
        append_text(summary, run.doubtful_outcome);
    }
    append_texts(summary, findings.modules_seen);
    append_messages(summary, findings.warnings);
    append_texts(summary, paths);
    return draft_.finish(footprint, summary);
}

}  // namespace branchfuzz
