#include "tracer/marks/module_marker.h"

#include <algorithm>

#include "tracer/base/error.h"
#include "tracer/base/text.h"
#include "tracer/image/named_code.h"
#include "tracer/marks/c_library.h"
#include "tracer/marks/function_list.h"

namespace branchfuzz {
namespace {

void add_surveyed(const ElfFile& elf, std::vector<abi::CodeMark>& marks) {
    const FunctionList functions(elf);
    for (const CodeRange function : functions.all()) {
        const bool is_stub =
            std::ranges::any_of(elf.sections(), [&](const ElfFile::Section& section) {
                return section.name.starts_with(".plt") &&
                       function.start - section.offset < section.size;
            });
        if (!is_stub)
            marks.push_back({.offset = function.start, .kind = abi::CodeMark::Kind::surveyed});
    }
}

}  // namespace

void ModuleMarker::answer() {
    abi::MarkList& list = channel_.marks;
    if (!list.has_question.exchange(false)) return;
    for (abi::ModuleNumber number = 1; number <= channel_.modules.last(); ++number) {
        abi::MarkList::Part& part = list.parts[number];
        if (!part.is_wanted || part.is_ready != 0) continue;
        std::vector<abi::CodeMark> marks = marks_of(channel_.modules.records[number]);
        marks.resize(std::min(marks.size(), list.all.size() - used_));
        std::ranges::sort(
            marks, {}, [](const abi::CodeMark& mark) { return std::pair(mark.offset, mark.kind); });
        for (const abi::CodeMark& mark : marks) kinds_ |= 1U << static_cast<unsigned>(mark.kind);

        std::ranges::copy(marks, list.all.begin() + used_);
        part.first = static_cast<std::uint32_t>(std::exchange(used_, used_ + marks.size()));
        part.count = static_cast<std::uint32_t>(marks.size());
        abi::ring(part.is_ready);
    }
}

std::string ModuleMarker::heap_problem() const {
    if (!other_malloc_.empty())
        return fmt::format("{} has a malloc of its own", printable(other_malloc_));
    return has_marked(abi::CodeMark::Kind::allocator)
               ? ""
               : "the allocator is not recognised as the GNU C library's";
}

std::vector<abi::CodeMark> ModuleMarker::marks_of(const abi::ModuleRecord& module) {
    std::vector<abi::CodeMark> marks;
    if (module.is_launchers || module.is_unpacked) return marks;
    const abi::Settings& settings = channel_.settings;
    const std::filesystem::path path = module.path.view();
    if (settings.function.is_on) add_places(module, marks);

    const bool surveys = settings.finds_functions && module.covered;
    const std::unique_ptr<ElfFile> elf =
        surveys || settings.checks != abi::Checks::none ? ElfFile::open(path) : nullptr;
    if (!elf) return marks;
    if (surveys) add_surveyed(*elf, marks);
    if (settings.checks == abi::Checks::none) return marks;

    if (module.covered && !known_errors_.empty()) add_known_errors(*elf, path, marks);
    const LibraryMarks found = find_library_marks(*elf);
    marks.insert(marks.end(), found.marks.begin(), found.marks.end());
    if (found.has_own_malloc) other_malloc_ = path.filename();
    if (found.has_own_operators) channel_.marks.has_own_operators = true;
    return marks;
}

// One that a new build lacks does no harm.
void ModuleMarker::add_known_errors(const ElfFile& elf, const std::filesystem::path& path,
                                    std::vector<abi::CodeMark>& marks) const {
    const Module module{path.filename(), CodeImage::parse(elf.content()), path};
    const Symbols symbols(module);
    for (const std::string& place : known_errors_) {
        for (const std::uint32_t offset : NamedCode(place).find_in(module, symbols).code)
            marks.push_back({.offset = offset, .kind = abi::CodeMark::Kind::known_error});
    }
    channel_.marks.has_known_errors = true;
}

void ModuleMarker::add_places(const abi::ModuleRecord& module,
                              std::vector<abi::CodeMark>& marks) const {
    const std::filesystem::path path = module.path.view();
    const std::string name = path.filename();
    for (const auto& [place, kind] : {std::pair(&function_, abi::CodeMark::Kind::function),
                                      std::pair(&until_, abi::CodeMark::Kind::until)}) {
        // A run may end at a function of the C library, but seldom starts at one.
        if (place == &function_ && !module.covered && abi::is_runtime_library(name.c_str()) &&
            !NamedCode::names_module(NamedCode(place->text).name, name))
            continue;
        for (const std::uint32_t offset : place->find_in(path))
            marks.push_back({.offset = offset, .kind = kind});
    }
}

}  // namespace branchfuzz
