#pragma once

#include <cstdint>
#include <vector>

#include "tracer/image/disassembly.h"

namespace branchfuzz {

/// Finds the instructions of an image, and where its blocks start. Each is decoded once, and two
/// may overlap.
class CodeSweep {
public:
    /// What is known of one byte.
    struct Mark {
        /// That of the instruction which starts here, if any.
        std::uint8_t length : 4 = 0;
        bool starts_block : 1 = false;
        bool is_branch : 1 = false;
        bool is_padding : 1 = false;
        /// A function is known to end before it.
        bool is_boundary : 1 = false;
    };

    /// An instruction that branches, traps or calls the kernel.
    struct Branch {
        std::uint32_t at;
        InstructionOutline outline;
    };

    struct Reference {
        std::uint32_t at;
        std::uint32_t target;
    };

    explicit CodeSweep(const CodeImage& image);

    /// Follows the code from an offset that is known to start an instruction, and a block.
    void explore(std::uint32_t start);
    /// Explores whatever is left of `area` that looks like code.
    void explore_rest(CodeRange area);
    /// Puts the branches and references in order of offset.
    void sort();

    /// For a byte that is not executable, a mark that says nothing and keeps nothing.
    Mark& mark(std::uint32_t offset) {
        for (SegmentMarks& segment : marks_) {
            if (offset >= segment.start && offset - segment.start < segment.marks.size())
                return segment.marks[offset - segment.start];
        }
        return no_mark_ = {};
    }
    /// The instruction that ends at `offset`, or kNone.
    std::uint32_t previous(std::uint32_t offset);

    /// The offsets whose marks say so, segment by segment.
    [[nodiscard]] std::vector<std::uint32_t> block_starts() const;
    [[nodiscard]] const CodeImage& image() const { return image_; }
    [[nodiscard]] const std::vector<Branch>& branches() const { return branches_; }
    [[nodiscard]] const std::vector<Reference>& references() const { return references_; }

private:
    struct SegmentMarks {
        std::uint32_t start;
        std::vector<Mark> marks;
    };

    void follow(std::uint32_t at);
    /// The offset at which the bytes from `start` turn out to be no code, or kNone.
    std::uint32_t find_nonsense(std::uint32_t start);

    const CodeImage& image_;
    std::vector<SegmentMarks> marks_;
    Mark no_mark_;
    std::vector<std::uint32_t> pending_;
    std::vector<Branch> branches_;
    std::vector<Reference> references_;
};

}  // namespace branchfuzz
