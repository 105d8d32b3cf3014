#include "tests/packets/random_walk.h"

#include <elf.h>

#include <array>
#include <cstring>

#include "engine/mutate/random.h"
#include "tracer/encode/packet_writer.h"

namespace branchfuzz::testing {
namespace {

constexpr std::uint32_t kBlockSize = 16;
constexpr std::uint32_t kBlocks = 40;
constexpr std::uint64_t kLoadAddress = RandomWalk::kLoadAddress;
constexpr std::uint64_t kKernel = 0xffff'ffff'8100'0000;
constexpr std::uint64_t kLibrary = 0x7f55'0000'0000;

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

/// Runs the program, and writes down each step in all three forms.
class Walker {
public:
    Walker(RandomWalk& walk, Random& random, ModuleId module, encode::PacketForms forms)
        : walk_(walk), random_(random), module_(module), out_(walk.trace.data()) {
        writer_.set_forms(forms);
        come_from(kLibrary);
    }

    void step(const Block& block) {
        const std::uint32_t next = at_ + kBlockSize;
        Branch branch{
            {module_, next - block.length}, {module_, block.target}, block.kind, block.length};
        const bool calls = block.kind == BranchKind::indirect_call ||
                           (block.kind == BranchKind::call && block.target != next);
        if (calls) {
            calls_.push_back(next);
            writer_.call(kLoadAddress + next);
        }
        std::uint64_t target = kLoadAddress + block.target;
        if (block.kind == BranchKind::taken) {
            const bool taken = random_.one_in(2);
            if (!taken)
                branch = {branch.from, {module_, next}, BranchKind::not_taken, block.length};
            writer_.conditionals(out_, taken ? 0 : 1, taken);
        } else if (!block.is_direct()) {
            target = transfer(branch);
        }
        walk_.branches.push_back(branch);
        if (branch.kind != BranchKind::not_taken)
            walk_.records.push_back({kLoadAddress + branch.from.offset, target});
        at_ = branch.to.is_outside() ? any_block() : branch.to.offset;

        if (!writer_.enabled()) come_from(kLibrary);
        if (random_.one_in(50)) {
            interrupt();
            come_from(kKernel);
        }
        if (random_.one_in(40)) writer_.end_period();
        writer_.synchronise_if_due(out_, kLoadAddress + at_);
    }

    void interrupt() {
        writer_.interrupt(out_, kLoadAddress + at_);
        walk_.records.push_back({kLoadAddress + at_, kKernel});
    }

    [[nodiscard]] std::uint32_t at() const { return at_; }
    [[nodiscard]] std::size_t written() const { return out_ - walk_.trace.data(); }

private:
    std::uint32_t any_block() { return random_.below(kBlocks) * kBlockSize; }

    void come_from(std::uint64_t address) {
        writer_.enable(out_, kLoadAddress + at_);
        walk_.records.push_back({address, kLoadAddress + at_});
    }

    /// Chooses where a return or an indirect branch goes.
    std::uint64_t transfer(Branch& branch) {
        if (random_.one_in(8)) {
            const std::uint64_t target = random_.below(INT64_MAX) >> 16 * random_.below(3);
            branch.to = {};
            writer_.disable(out_, target);
            return target;
        }
        branch.to.offset = any_block();
        if (branch.kind != BranchKind::ret) {
            writer_.transfer(out_, kLoadAddress + branch.to.offset);
            return kLoadAddress + branch.to.offset;
        }
        if (!calls_.empty()) {
            if (!random_.one_in(10)) branch.to.offset = calls_.back();
            calls_.pop_back();
        }
        writer_.return_to(out_, kLoadAddress + branch.to.offset);
        return kLoadAddress + branch.to.offset;
    }

    RandomWalk& walk_;
    Random& random_;
    ModuleId module_;
    encode::PacketWriter writer_;
    std::uint8_t* out_;
    std::uint32_t at_ = 0;
    std::vector<std::uint32_t> calls_;
};

}  // namespace

RandomWalk::RandomWalk(std::uint64_t seed, std::size_t steps, encode::PacketForms forms) {
    Random random(seed);
    const std::vector<Block> blocks = make_program(random, code);
    const ModuleId module = modules.add({"walk", CodeImage::of_code(code)});
    layout.add(RuntimeAddress{kLoadAddress}, code.size(), {module, 0});

    trace.resize((steps + 2) * 2 * encode::PacketWriter::kLongestWrite);
    Walker walker(*this, random, module, forms);
    for (std::size_t step = 0; step < steps; ++step) walker.step(blocks[walker.at() / kBlockSize]);
    walker.interrupt();
    trace.resize(walker.written());
}

Bytes RandomWalk::elf() const {
    struct Headers {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
    };
    const Headers headers{
        {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
         .e_type = ET_DYN,
         .e_machine = EM_X86_64,
         .e_version = EV_CURRENT,
         .e_phoff = sizeof(Elf64_Ehdr),
         .e_ehsize = sizeof(Elf64_Ehdr),
         .e_phentsize = sizeof(Elf64_Phdr),
         .e_phnum = 1},
        {PT_LOAD, PF_R | PF_X, kFileOffset, 0, 0, code.size(), code.size(), kFileOffset}};
    Bytes file(kFileOffset);
    std::memcpy(file.data(), &headers, sizeof headers);
    file.insert(file.end(), code.begin(), code.end());
    return file;
}

}  // namespace branchfuzz::testing
