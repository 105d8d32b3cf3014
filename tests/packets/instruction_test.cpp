/// The quick reader of common instructions, against Zydis.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "engine/mutate/random.h"
#include "tracer/base/files.h"
#include "tracer/image/common_instructions.h"
#include "tracer/image/disassembly.h"

namespace branchfuzz::testing {
namespace {

constexpr std::size_t kTooShortForQuickReading = 14;

auto all_that_is_read_of(ByteView code, std::uint64_t link_address) {
    const CodeImage image =
        CodeImage::of_parts("", link_address, {{0, Bytes(code.begin(), code.end())}}, {});
    const InstructionOutline outline = outline_at(image, 0);
    FlowStop stop = next_stop(image, 0, CpuMode::bits64);
    if (stop.at != 0) stop = {};
    return std::tuple(outline.length, outline.flow, outline.is_padding, outline.is_system_call,
                      outline.is_unlikely, outline.target, outline.reference, stop.kind, stop.next,
                      stop.target);
}

/// Returns the instruction's length if it is a common one, and else 0.
std::size_t expect_read_as_by_zydis(ByteView code, std::uint64_t link_address) {
    const std::size_t length = read_common_instruction(code).length;
    if (length == 0) return 0;
    const ByteView alone = code.first(length);
    EXPECT_EQ(read_common_instruction(alone).length, 0);
    EXPECT_EQ(all_that_is_read_of(code.first(kTooShortForQuickReading + 1), link_address),
              all_that_is_read_of(alone, link_address))
        << fmt::format("{:02x}", fmt::join(alone, " "));
    return length;
}

/// The 16 values of `form` give each reg field, with a register and with memory.
Bytes any_instruction(Random& random, const Bytes& prefix, unsigned opcode, unsigned form) {
    Bytes code = prefix;
    if (random.one_in(2)) code.push_back(0x40 + random.below(16));
    if (opcode >= CommonInstruction::kEscaped) code.push_back(0x0f);
    code.push_back(opcode);
    code.push_back((form < 8 ? 3 : random.below(3)) << 6 | (form % 8) << 3 | random.below(8));
    while (code.size() <= kTooShortForQuickReading)
        code.push_back(random.one_in(3) ? 0 : random.below(256));
    return code;
}

TEST(CommonInstructions, AreReadAsByZydisWithEveryPrefixAndOpcode) {
    Random random(1);
    std::size_t compared = 0;
    for (const Bytes& prefix :
         std::vector<Bytes>{{}, {0x66}, {0xf2}, {0xf3}, {0x2e}, {0x64}, {0x66, 0x2e}}) {
        for (unsigned opcode = 0; opcode < 2 * CommonInstruction::kEscaped; ++opcode) {
            for (unsigned form = 0; form < 16 && !HasFailure(); ++form) {
                const Bytes code = any_instruction(random, prefix, opcode, form);
                compared += expect_read_as_by_zydis(code, random.below(2) * 0x1000) != 0 ? 1 : 0;
            }
        }
    }
    EXPECT_GT(compared, 25'000U);
}

TEST(CommonInstructions, AreNearlyAllOfARealProgram) {
    constexpr std::size_t kInstructions = 10'000;
    const CodeImage image = CodeImage::parse(read_file("/usr/bin/readelf"));
    std::uint32_t offset = image.function_starts().at(10);
    std::size_t common = 0;
    for (std::size_t i = 0; i < kInstructions && !HasFailure(); ++i) {
        common += expect_read_as_by_zydis(image.code_at(offset), 0x1000) != 0 ? 1 : 0;
        offset += outline_at(image, offset).length;
    }
    EXPECT_GT(common, kInstructions * 98 / 100);
}

}  // namespace
}  // namespace branchfuzz::testing
