#include "tracer/image/recovery/code_map.h"

#include <algorithm>
#include <set>

#include "tracer/image/recovery/functions.h"
#include "tracer/image/recovery/jump_tables.h"

namespace branchfuzz {
namespace {

/// By the offset of each indirect jump that has one.
using Tables = std::map<std::uint32_t, JumpTable>;

std::set<std::uint32_t> targets_in(const JumpTable& table) {
    return {table.entries.begin(), table.entries.end()};
}

/// What is certain goes first, since it tells where the instructions of the rest can start.
void find_instructions(CodeSweep& sweep, const Landmarks& landmarks, const SeenCode& seen) {
    for (const CodeRange function : landmarks.functions)
        sweep.mark(function.end).is_boundary = true;
    for (const std::uint32_t entry : seen.entries) sweep.explore(entry);
    for (const std::uint32_t start : landmarks.starts) sweep.explore(start);
    for (const CodeRange area : landmarks.areas) sweep.explore_rest(area);
    for (const std::uint32_t exit : seen.exits) {
        if (sweep.mark(exit).length == 0) sweep.explore(exit);
        const CodeSweep::Mark mark = sweep.mark(exit);
        if (mark.length != 0 && !mark.is_branch) sweep.explore(exit + mark.length);
    }
    sweep.sort();
}

Tables find_tables(CodeSweep& sweep, const Landmarks& landmarks, const ModuleFile& file) {
    constexpr std::uint32_t kLargeFunction = 1U << 15;
    JumpTables reader(sweep, file, landmarks.slots);
    Tables tables;
    for (const auto& [at, outline] : sweep.branches()) {
        if (outline.flow != Flow::indirect_jump || outline.target != kNone) continue;
        const CodeRange near{at - std::min(at, kLargeFunction), at + kLargeFunction};
        JumpTable table = reader.table_of(at, landmarks.function_around(at).value_or(near));
        if (!table.entries.empty()) tables.emplace(at, std::move(table));
    }
    for (const auto& [at, table] : tables) {
        for (const std::uint32_t target : targets_in(table)) sweep.explore(target);
    }
    sweep.sort();
    return tables;
}

CodeBlock block_from(CodeSweep& sweep, std::uint32_t start) {
    CodeBlock block{.code = {start, start}, .flow = Flow::onward, .is_counted = false};
    for (CodeSweep::Mark mark = sweep.mark(start);;) {
        block.last = block.code.end;
        block.code.end += mark.length;
        block.is_counted = block.is_counted || !mark.is_padding;
        if (mark.is_branch) return block;
        mark = sweep.mark(block.code.end);
        if (mark.starts_block || mark.length == 0) return block;
    }
}

std::vector<CodeBlock> cut_blocks(CodeSweep& sweep) {
    const std::vector<std::uint32_t> starts = sweep.block_starts();
    std::vector<CodeBlock> blocks;
    blocks.reserve(starts.size());
    for (const std::uint32_t at : starts) {
        // The segments of a broken file may overlap.
        if (sweep.mark(at).length != 0 && (blocks.empty() || at > blocks.back().code.start))
            blocks.push_back(block_from(sweep, at));
    }
    return blocks;
}

/// It is most often the block after `source`, or near it.
std::uint32_t block_starting(const CodeMap& map, std::uint32_t offset, std::uint32_t source) {
    constexpr std::uint32_t kNear = 64;
    std::span<const CodeBlock> blocks = map.blocks;
    if (source + 1 < blocks.size() && blocks[source + 1].code.start == offset) return source + 1;
    const std::size_t first = source - std::min(source, kNear);
    const auto near =
        blocks.subspan(first, std::min<std::size_t>(2 * kNear, blocks.size() - first));
    if (offset >= near.front().code.start && offset <= near.back().code.start) blocks = near;
    const std::uint32_t index = block_holding(blocks, offset);
    if (index == kNone || blocks[index].code.start != offset) return kNone;
    return static_cast<std::uint32_t>(&blocks[index] - map.blocks.data());
}

void link_block(CodeMap& map, std::uint32_t index, const InstructionOutline& last,
                const Landmarks& landmarks) {
    CodeBlock& block = map.blocks[index];
    block.flow = last.flow;
    if (goes_on(last.flow)) block.next = block_starting(map, block.code.end, index);

    if (last.target == kNone) return;
    if (last.flow != Flow::indirect_jump && last.flow != Flow::indirect_call) {
        block.target = block_starting(map, last.target, index);
    } else if (const auto slot = landmarks.slots.find(last.target); slot != landmarks.slots.end()) {
        block.target = block_starting(map, slot->second.target.value_or(kNone), index);
        if (!slot->second.symbol.empty()) map.imports[index] = slot->second.symbol;
    }
}

void link_blocks(CodeMap& map, const CodeSweep& sweep, const Landmarks& landmarks,
                 const Tables& tables) {
    const std::vector<CodeSweep::Branch>& branches = sweep.branches();
    auto first_branch = branches.begin();
    for (std::uint32_t index = 0; index < map.blocks.size(); ++index) {
        const std::uint32_t last = map.blocks[index].last;
        const auto first_from = [&](std::uint32_t offset) {
            return std::find_if(first_branch, branches.end(),
                                [&](const CodeSweep::Branch& each) { return each.at >= offset; });
        };
        first_branch = first_from(map.blocks[index].code.start);
        const auto branch = first_from(last);
        const bool is_branch = branch != branches.end() && branch->at == last;
        link_block(map, index,
                   is_branch ? branch->outline : InstructionOutline{.flow = Flow::onward},
                   landmarks);
        const auto table = tables.find(last);
        if (table == tables.end()) continue;
        map.tables.emplace(index, table->second);
        for (const std::uint32_t target : targets_in(table->second)) {
            const std::uint32_t label = block_starting(map, target, index);
            if (label != kNone) map.cases[index].push_back(label);
        }
    }
}

}  // namespace

CodeMap recover_code(const CodeImage& image, const Symbols& symbols, const SeenCode& seen) {
    const Landmarks landmarks(image, symbols);
    CodeSweep sweep(image);
    find_instructions(sweep, landmarks, seen);
    const Tables tables =
        symbols.file() != nullptr ? find_tables(sweep, landmarks, *symbols.file()) : Tables{};
    CodeMap map{.blocks = cut_blocks(sweep)};
    link_blocks(map, sweep, landmarks, tables);
    find_functions(map, landmarks, sweep, symbols);
    return map;
}

std::uint32_t block_holding(std::span<const CodeBlock> blocks, std::uint32_t offset) {
    // A binary search with no branch to mispredict.
    std::size_t index = 0;
    for (std::size_t count = blocks.size(); count > 1; count -= count / 2)
        index += blocks[index + (count / 2)].code.start <= offset ? count / 2 : 0;
    return !blocks.empty() && blocks[index].code.contains(offset)
               ? static_cast<std::uint32_t>(index)
               : kNone;
}

std::string_view text_at(const Symbols& symbols, std::uint32_t offset) {
    constexpr std::size_t kShortest = 4;
    constexpr std::size_t kLongest = 60;
    if (symbols.file() == nullptr) return {};
    std::string_view text = as_text(symbols.file()->data_at(offset)).substr(0, kLongest);
    text = text.substr(0, text.find('\0'));
    const bool is_readable = std::ranges::all_of(text, [](char each) {
        return (each >= ' ' && each <= '~') || each == '\n' || each == '\t';
    });
    return is_readable && text.size() >= kShortest ? text : std::string_view();
}

}  // namespace branchfuzz
