#include "tracer/sources/channel_modules.h"

namespace branchfuzz {
namespace {

Module unpacked_module(const abi::ModuleList& list, const abi::ModuleRecord& record) {
    const abi::CodeSegment segment = record.segments[0];
    ByteView code = list.unpacked_code;
    code = code.subspan(std::min(segment.file_offset, code.size()));
    code = code.first(std::min(segment.size, code.size()));
    const auto offset = static_cast<std::uint32_t>(segment.image_offset);
    const std::string name(record.path.view());
    return {name, CodeImage::of_parts(name, 0, {{offset, Bytes(code.begin(), code.end())}}, {})};
}

}  // namespace

Location ChannelModules::locate(abi::Place place) {
    if (place.module >= ids_.size()) return {};
    ModuleId& id = ids_[place.module];
    if (id == ModuleId::none) {
        const abi::ModuleRecord& record = list_.records[place.module];
        if (!record.complete) return {};
        id = record.is_unpacked ? modules_.add(unpacked_module(list_, record))
                                : modules_.add_file(record.path.view());
    }
    return {id, place.offset};
}

std::vector<LoadedFile> ChannelModules::files(std::span<const abi::LoadedCode> loaded) const {
    std::vector<LoadedFile> files;
    for (const abi::LoadedCode code : loaded) {
        if (code.module == 0 || code.module > list_.last()) break;
        if (!files.empty() && files.back().base == RuntimeAddress{code.base}) files.pop_back();
        files.push_back({std::string(list_.records[code.module].path.view()),
                         RuntimeAddress{code.base}, RuntimeAddress{code.base + code.end}});
    }
    return files;
}

void ChannelModules::check_files(std::int64_t made_since) {
    while (watched_ < list_.last()) {
        const abi::ModuleRecord& record = list_.records[++watched_];
        const auto [inode, size, modified] = record.stamp;
        if (record.complete && !record.is_unpacked && modified < made_since)
            modules_.files().add(record.path.view(), {inode, size, modified});
    }
    modules_.files().check();
}

std::vector<std::string> ChannelModules::names() const {
    std::vector<std::string> names;
    for (abi::ModuleNumber number = 1; number <= list_.last(); ++number) {
        const abi::ModuleRecord& record = list_.records[number];
        if (record.complete && !record.is_launchers)
            names.push_back(std::filesystem::path(record.path.view()).filename());
    }
    return names;
}

}  // namespace branchfuzz
