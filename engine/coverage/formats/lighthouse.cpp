#include "engine/coverage/formats/lighthouse.h"

#include <fmt/core.h>

#include <algorithm>

#include "tracer/base/log.h"
#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

struct DrcovBlock {
    std::uint32_t start;
    std::uint16_t size;
    std::uint16_t module;
};

void add_blocks(std::span<const CountedInstruction> instructions, std::uint16_t module,
                std::vector<DrcovBlock>& blocks) {
    for (const CountedInstruction& each : instructions) {
        const bool continues = &each != instructions.data() && !each.starts_block &&
                               blocks.back().start + blocks.back().size == each.at.offset &&
                               blocks.back().size + each.length <= UINT16_MAX;
        if (!continues) blocks.push_back({each.at.offset, 0, module});
        blocks.back().size += each.length;
    }
}

std::uint64_t end_of_code(const CodeImage& image) {
    std::uint64_t end = 0;
    for (const CodeImage::Segment& segment : image.segments())
        end = std::max(end, segment.offset + segment.code.size());
    return end;
}

/// A comma and a space would end the field.
std::string path_field(const fs::path& path) {
    std::string field = printable(path.native());
    for (std::size_t at = 0; (at = field.find(", ", at)) != std::string::npos;) field[at] = '_';
    return field;
}

}  // namespace

std::vector<LighthouseWriter::Part> LighthouseWriter::by_module(const InstructionCounts& counts) {
    std::vector<Part> parts;
    for (auto first = counts.begin(); first != counts.end();) {
        const auto end = std::partition_point(
            first, counts.end(),
            [&](const CountedInstruction& each) { return each.at.module == first->at.module; });
        const Module& module = modules_.at(first->at.module);
        names_met_.insert(module.name);
        const auto renamed = renames_.find(module.name);
        parts.push_back(
            {renamed != renames_.end() ? renamed->second : module.name, &module, {first, end}});
        first = end;
    }
    std::ranges::sort(parts, {}, [](const Part& part) {
        return std::tie(part.name, part.module->image.identity());
    });
    return parts;
}

std::string LighthouseWriter::drcov(const InstructionCounts& counts) {
    const std::vector<Part> parts = by_module(counts);
    std::string report = fmt::format(
        "DRCOV VERSION: 2\nDRCOV FLAVOR: branchfuzz\nModule Table: version 2, count {}\nColumns: "
        "id, base, end, entry, path\n",
        parts.size());
    std::vector<DrcovBlock> blocks;
    for (std::size_t id = 0; id < parts.size(); ++id) {
        const Part& part = parts[id];
        // Runs need not agree on an address, so each module gets 4 GiB to itself.
        const std::uint64_t base = (id + 1) << 32;
        report += fmt::format("{}, {:#x}, {:#x}, 0x0, {}\n", id, base,
                              base + end_of_code(part.module->image),
                              path_field(part.module->path.parent_path() / part.name));
        add_blocks(part.instructions, static_cast<std::uint16_t>(id), blocks);
    }
    report += fmt::format("BB Table: {} bbs\n", blocks.size());
    return report.append(reinterpret_cast<const char*>(blocks.data()),
                         blocks.size() * sizeof(DrcovBlock));
}

std::string LighthouseWriter::modoff(const InstructionCounts& counts) {
    std::string report;
    for (const Part& part : by_module(counts)) {
        const std::string name = printable(part.name);
        for (const CountedInstruction& each : part.instructions)
            report += fmt::format("{}+{:#x}\n", name, each.at.offset);
    }
    return report;
}

void LighthouseWriter::warn_of_unused_renames() const {
    for (const auto& [name, other] : renames_) {
        if (!names_met_.contains(name))
            warn(fmt::format(
                "--rename did nothing for {}: no covered module has just that file name",
                printable(name)));
    }
}

}  // namespace branchfuzz
