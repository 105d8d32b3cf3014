#include "tracer/sources/recorded_code.h"

#include <elf.h>
#include <fmt/format.h>

#include <set>

#include "tracer/abi/modules.h"
#include "tracer/base/error.h"
#include "tracer/base/text.h"
#include "tracer/sources/vdso.h"

namespace branchfuzz {
namespace {

using File = perf::RecordingIndex::File;

constexpr std::uint64_t kLargestFile = UINT32_MAX;

fs::path path_of(const File& file) {
    constexpr std::string_view kDeleted = " (deleted)";
    return file.path.substr(
        0, file.path.size() - (file.path.ends_with(kDeleted) ? kDeleted.size() : 0));
}

/// perf pads an id with zeroes to 20 bytes, or cuts it there.
bool has_build_id(const CodeImage& image, std::string recorded) {
    constexpr std::size_t kDigits = 40;
    std::string own = image.identity();
    own.resize(kDigits, '0');
    recorded.resize(kDigits, '0');
    return own == recorded;
}

/// Adds the code that lies in `mapped`, whose location is an offset into the module's file.
void add_segments(CodeLayout& layout, const CodeLayout::Range& mapped, ModuleId module,
                  const CodeImage& image, bool covered) {
    for (const CodeImage::Segment& segment : image.segments()) {
        const std::uint64_t first =
            std::max<std::uint64_t>(segment.file_offset, mapped.first.offset);
        const std::uint64_t in_segment = first - segment.file_offset;
        const std::uint64_t in_mapping = first - mapped.first.offset;
        if (in_segment >= segment.code.size() || in_mapping >= mapped.size) continue;
        layout.add(RuntimeAddress{mapped.start + in_mapping},
                   std::min(segment.code.size() - in_segment, mapped.size - in_mapping),
                   Location{module}.with_offset(segment.offset + in_segment), covered);
    }
}

}  // namespace

RecordedCode::RecordedCode(const RecordingSpec& spec, const perf::RecordingIndex& index,
                           ModuleSet& modules)
    : spec_(spec), index_(index), modules_(modules) {
    std::set<std::string> names;
    for (const RecordingSpec::Image& image : spec.images) {
        add_image(image);
        names.insert(image.file.filename());
    }
    for (const File& file : index.files) names.insert(path_of(file).filename());
    for (const std::string& pattern : spec.modules) {
        const auto matches = [&](const std::string& name) {
            return abi::module_matches(pattern.c_str(), name.c_str());
        };
        if (std::ranges::any_of(names, matches)) continue;
        throw Error("--module {} matches nothing in {}.\nIt has: {}.", printable(pattern),
                    shown(spec.trace), printable(fmt::format("{}", fmt::join(names, ", "))));
    }
}

void RecordedCode::add_image(const RecordingSpec::Image& image) {
    Bytes content = read_file(image.file, kLargestFile);
    if (content.empty())
        throw Error("{} is empty.\nGive --image the code that ran.", shown(image.file));
    Module module{image.file.filename()};
    if (as_text(content).starts_with(ELFMAG)) {
        try {
            module = {module.name, CodeImage::parse(content), image.file};
        } catch (const Error& error) {
            throw Error("{} {}.\nGive --image a whole ELF file, or raw code.", shown(image.file),
                        error.what());
        }
    } else {
        module.image = CodeImage::of_code(std::move(content));
    }
    const bool covered = spec_.modules.empty() || is_covered(module.name);
    const ModuleId id = modules_.add(std::move(module));
    for (const CodeImage::Segment& segment : modules_.at(id).image.segments()) {
        images_.add(RuntimeAddress{static_cast<std::uint64_t>(image.address) + segment.offset},
                    segment.code.size(), {id, segment.offset}, covered);
    }
}

bool RecordedCode::is_covered(const std::string& name) const {
    return name != "[vdso]" && abi::is_covered(spec_.modules, name.c_str());
}

const CodeLayout& RecordedCode::layout_of(const perf::AddressSpaces::Epoch& epoch) {
    constexpr std::size_t kMostKept = 1024;
    if (!epoch) return images_;
    if (const auto known = layouts_.find(epoch); known != layouts_.end()) return known->second;
    if (layouts_.size() == kMostKept) layouts_.clear();

    CodeLayout& layout = layouts_[epoch];
    for (const CodeLayout::Range& mapped : epoch->ranges()) {
        const ModuleId id =
            mapped.first.is_outside() ? ModuleId::none : module_of(mapped.first.module);
        if (id == ModuleId::none || problems_.contains(id)) {
            layout.add(RuntimeAddress{mapped.start}, mapped.size, {id, 0}, false);
        } else {
            const Module& module = modules_.at(id);
            add_segments(layout, mapped, id, module.image, is_covered(module.name));
        }
    }
    for (const CodeLayout::Range& range : images_.ranges())
        layout.add(RuntimeAddress{range.start}, range.size, range.first, range.covered);
    return layout;
}

std::string RecordedCode::explain(ModuleId module) const {
    const auto problem = problems_.find(module);
    return problem != problems_.end() ? problem->second : printable(modules_.at(module).name);
}

ModuleId RecordedCode::module_of(ModuleId file_number) {
    ModuleId& module = module_of_file_[file_number];
    if (module == ModuleId::none)
        module = load(index_.files[static_cast<std::size_t>(file_number) - 1]);
    return module;
}

ModuleId RecordedCode::load(const File& file) {
    if (file.path == "[vdso]" && !file.build_id.empty()) {
        Module vdso = own_vdso();
        if (has_build_id(vdso.image, file.build_id)) return modules_.add(std::move(vdso));
    }
    std::string problem;
    for (const fs::path& place : places_of(file)) {
        std::error_code ignored;
        if (!fs::is_regular_file(place, ignored)) continue;
        try {
            CodeImage image = CodeImage::parse(read_file(place, kLargestFile));
            if (file.build_id.empty() || has_build_id(image, file.build_id))
                return modules_.add({path_of(file).filename(), std::move(image), place});
            problem = fmt::format("{} is another build: its id is {}, and the recorded one {}",
                                  shown(place), image.identity(), file.build_id);
        } catch (const Error& error) {
            problem = fmt::format("{} {}", shown(place), error.what());
        }
    }
    const ModuleId id = modules_.add({file.path, {}});
    problems_[id] = problem.empty() ? shown(file.path) + " is not found" : problem;
    return id;
}

/// The file itself, and then the copies that `perf record` keeps by build id.
std::vector<fs::path> RecordedCode::places_of(const File& file) const {
    std::vector<fs::path> places{path_of(file)};
    if (!spec_.symfs.empty())
        places = {spec_.symfs / places[0].relative_path(), spec_.symfs / places[0].filename()};
    const char* home = std::getenv("HOME");
    if (file.build_id.size() > 2 && home != nullptr) {
        const fs::path cache = (spec_.symfs.empty() ? home : spec_.symfs) / ".debug/.build-id" /
                               file.build_id.substr(0, 2) / file.build_id.substr(2);
        places.insert(places.end(), {cache / "elf", cache / "vdso"});
    }
    return places;
}

}  // namespace branchfuzz
