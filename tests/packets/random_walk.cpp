#include "tests/packets/random_walk.h"

#include <array>
#include <cstring>

#include "engine/mutate/random.h"
#include "tracer/encode/packet_writer.h"

namespace branchfuzz::testing {
namespace {

constexpr std::uint32_t kBlockSize = 16;
constexpr std::uint32_t kBlocks = 40;
constexpr std::uint64_t kLoadAddress = 0x7f12'3456'ff00;

/// A block is no-ops and then one branch.
struct Block {
    [[nodiscard]] bool is_direct() const {
        return kind == BranchKind::jump || kind == BranchKind::call;
    }

    BranchKind kind = BranchKind::ret;
    std::uint8_t length = 0;
    std::uint32_t target = 0;
};

std::vector<Block> make_program(Random& random, Bytes& code) {
    static const std::vector<std::pair<BranchKind, Bytes>> kForms{
        {BranchKind::ret, {0xc3}},
        {BranchKind::indirect_jump, {0xff, 0xe0}},
        {BranchKind::indirect_call, {0x41, 0xff, 0xd3}},
        {BranchKind::jump, {0xe9, 0, 0, 0, 0}},
        {BranchKind::call, {0xe8, 0, 0, 0, 0}},
        {BranchKind::taken, {0x0f, 0x84, 0, 0, 0, 0}}};
    std::vector<Block> blocks;
    for (std::uint32_t index = 0; index < kBlocks; ++index) {
        // Direct branches go forward and the last two blocks return, so every loop has a decision.
        const std::size_t choice =
            index + 2 >= kBlocks ? 0 : std::min<std::size_t>(random.below(12), 5);
        auto [kind, bytes] = kForms[choice];
        Block block{kind, static_cast<std::uint8_t>(bytes.size())};
        if (bytes.size() >= 5) {
            const std::size_t target = block.is_direct()
                                           ? index + 1 + random.below(kBlocks - index - 1)
                                           : (index + 2 + random.below(kBlocks - 1)) % kBlocks;
            block.target = static_cast<std::uint32_t>(target) * kBlockSize;
            const std::uint32_t distance = block.target - ((index + 1) * kBlockSize);
            std::memcpy(&bytes[bytes.size() - 4], &distance, 4);
        }
        code.insert(code.end(), kBlockSize - bytes.size(), 0x90);
        code.insert(code.end(), bytes.begin(), bytes.end());
        blocks.push_back(block);
    }
    return blocks;
}

}  // namespace

RandomWalk::RandomWalk(std::uint64_t seed, std::size_t steps) {
    Random random(seed);
    Bytes code;
    const std::vector<Block> blocks = make_program(random, code);
    const ModuleId module = modules.add({"walk", ElfImage::of_code(code)});
    layout.add(RuntimeAddress{kLoadAddress}, code.size(), {module, 0});

    trace.resize((steps + 2) * 2 * encode::PacketWriter::kLongestWrite);
    std::uint8_t* out = trace.data();
    encode::PacketWriter writer;
    std::uint32_t at = 0;
    writer.enable(out, kLoadAddress);
    for (std::size_t step = 0; step < steps; ++step) {
        const Block& block = blocks[at / kBlockSize];
        Branch branch{{module, at + kBlockSize - block.length},
                      {module, block.target},
                      block.kind,
                      block.length};
        if (block.kind == BranchKind::taken) {
            const bool taken = random.one_in(2);
            if (!taken)
                branch = {
                    branch.from, {module, at + kBlockSize}, BranchKind::not_taken, block.length};
            writer.conditionals(out, taken ? 0 : 1, taken);
        } else if (!block.is_direct()) {
            branch.to.offset = static_cast<std::uint32_t>(random.below(kBlocks)) * kBlockSize;
        }
        at = branch.to.offset;

        const bool needs_tip = block.kind != BranchKind::taken && !block.is_direct();
        if (needs_tip && random.one_in(4)) {
            branch.to = {};
            writer.disable(out, random.below(SIZE_MAX) >> 16 * random.below(3));
        } else if (needs_tip) {
            writer.transfer(out, kLoadAddress + at);
        }
        branches.push_back(branch);

        if (writer.enabled() && random.one_in(50)) writer.interrupt(out, kLoadAddress + at);
        if (!writer.enabled()) writer.enable(out, kLoadAddress + at);
        if (random.one_in(40)) writer.end_period();
        writer.synchronise_if_due(out, kLoadAddress + at);
    }
    writer.interrupt(out, kLoadAddress + at);
    trace.resize(out - trace.data());
}

}  // namespace branchfuzz::testing
