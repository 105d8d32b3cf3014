#include "engine/cause/history_code.h"

#include "tracer/marks/c_library.h"

namespace branchfuzz {

void HistoryCode::begin_chunk() {
    if (!std::exchange(has_generated_code_, false)) return;
    const auto is_generated = [&](std::uint64_t pc) { return history_.module_at(pc) == nullptr; };
    recent_ = {};
    std::erase_if(runs_, [&](const auto& entry) { return is_generated(entry.second.start); });
    std::erase_if(instructions_, [&](const auto& entry) { return is_generated(entry.first); });
    std::erase_if(pages_, [&](const auto& entry) { return is_generated(entry.first); });
}

const HistoryCode::Instruction& HistoryCode::at(std::uint64_t pc) {
    constexpr std::size_t kLongest = 15;
    if (const auto known = instructions_.find(pc); known != instructions_.end())
        return known->second;
    const auto [page, is_new] = pages_.try_emplace(abi::page_floor(pc));
    if (is_new) page->second = history_.read(page->first, abi::kPageSize + kLongest);
    const ByteView code =
        ByteView(page->second).subspan(std::min(pc - page->first, page->second.size()));
    const Decoded decoded(code);
    has_generated_code_ = has_generated_code_ || history_.module_at(pc) == nullptr;
    Instruction made{pc, {code.begin(), code.begin() + decoded.length}, effects_of(decoded)};
    // Where a block lies depends on the sizes of all earlier ones, which is no cause of anything.
    if ((made.effects.units_written & register_file::unit_of(0)) != 0 && is_in_allocator(pc))
        made.effects.links.clear();
    return instructions_.emplace(pc, std::move(made)).first->second;
}

bool HistoryCode::is_in_allocator(std::uint64_t pc) {
    const Location place = history_.locate(pc);
    if (place.is_outside()) return false;
    const auto [known, is_new] = allocators_.try_emplace(place.module);
    const std::unique_ptr<ElfFile> file =
        is_new ? ElfFile::open(guide_.modules().at(place.module).path) : nullptr;
    for (const abi::CodeMark& mark :
         file ? find_library_marks(*file).marks : LibraryMarks{}.marks) {
        if (mark.kind == abi::CodeMark::Kind::allocator) known->second.insert(mark.offset);
    }
    return known->second.contains(function_of(guide_.modules(), place).offset);
}

bool HistoryCode::is_own(std::uint64_t pc) {
    const auto [known, is_new] = own_.try_emplace(pc);
    if (is_new) {
        const History::LoadedModule* const module = history_.module_at(pc);
        known->second = module != nullptr && module->is_covered &&
                        !guide_.runtime().contains(history_.locate(pc));
    }
    return known->second;
}

const HistoryCode::Run& HistoryCode::find_run(const CodeStretch& stretch) {
    const auto [entry, is_new] = runs_.try_emplace({stretch.start.pc, stretch.end});
    Run& run = entry->second;
    if (!is_new) return run;
    run = {stretch.start.pc, stretch.end};
    for (std::uint64_t pc = run.start; pc < run.end;) {
        const Instruction& instruction = at(pc);
        if (instruction.bytes.empty()) break;
        run.instructions.push_back(&instruction);
        run.units_read |= instruction.effects.units_read;
        run.units_written |= instruction.effects.units_written;
        pc += instruction.bytes.size();
    }
    return run;
}

std::span<const HistoryCode::Executed> HistoryCode::executed_in(const CodeStretch& stretch) {
    executed_.clear();
    std::span<const FlowRecord> rest = stretch.records;
    for (const Instruction* instruction : run_of(stretch).instructions) {
        std::size_t count = 0;
        while (count < rest.size() && rest[count].pc == static_cast<std::uint32_t>(instruction->pc))
            ++count;
        executed_.push_back({*instruction, rest.first(count)});
        rest = rest.subspan(count);
    }
    return executed_;
}

}  // namespace branchfuzz
