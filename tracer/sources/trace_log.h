#pragma once

#include <variant>
#include <vector>

#include "tracer/decode/stream_decoder.h"

namespace branchfuzz {

/// What a decoder is given, kept so that one can be given it later.
class TraceLog final : public StreamDecoder {
public:
    void feed(ByteView bytes) override { bytes_.insert(bytes_.end(), bytes.begin(), bytes.end()); }
    void insert(const Event& event) override { marks_.push_back({bytes_.size(), event}); }
    void set_layout(const CodeLayout& layout) override {
        marks_.push_back({bytes_.size(), layout});
    }
    std::size_t finish() override { return 0; }

    void play(StreamDecoder& decoder) const {
        std::size_t played = 0;
        for (const Mark& mark : marks_) {
            decoder.feed(ByteView(bytes_).subspan(played, mark.position - played));
            played = mark.position;
            if (const Event* event = std::get_if<Event>(&mark.change)) {
                decoder.insert(*event);
            } else {
                decoder.set_layout(std::get<CodeLayout>(mark.change));
            }
        }
        decoder.feed(ByteView(bytes_).subspan(played));
    }

    /// About the memory that it takes.
    [[nodiscard]] std::size_t size() const {
        constexpr std::size_t kUsualMark = 256;
        return bytes_.size() + (marks_.size() * kUsualMark);
    }
    void clear() {
        bytes_.clear();
        marks_.clear();
    }

private:
    struct Mark {
        std::size_t position;
        std::variant<Event, CodeLayout> change;
    };

    Bytes bytes_;
    std::vector<Mark> marks_;
};

}  // namespace branchfuzz
