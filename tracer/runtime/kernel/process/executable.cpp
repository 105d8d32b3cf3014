#include "tracer/runtime/kernel/process/executable.h"

#include <sys/mman.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <climits>
#include <cstring>

#include "tracer/runtime/kernel/descriptors/descriptors.h"
#include "tracer/runtime/kernel/path_logging.h"
#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

using abi::page_ceil;
using abi::page_floor;

int protection_of(const Elf64_Phdr& segment) {
    return ((segment.p_flags & PF_R) != 0 ? PROT_READ : 0) |
           ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
           ((segment.p_flags & PF_X) != 0 ? PROT_EXEC | PROT_READ : 0);
}

}  // namespace

long ElfFile::open(const char* path) {
    if (const long result = sys(SYS_access, path, X_OK); result != 0) return result;
    file_ = serve::File(path, O_RDONLY | O_NONBLOCK);
    if (!file_) return file_.fd();
    if (!S_ISREG(file_.status().st_mode)) return -EACCES;
    if (!file_.read_at(0, header_) || std::memcmp(header_.e_ident, ELFMAG, SELFMAG) != 0) {
        header_ = {};
        return -ENOEXEC;
    }
    if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_machine != EM_X86_64 ||
        (header_.e_type != ET_EXEC && header_.e_type != ET_DYN) ||
        header_.e_phentsize != sizeof(Elf64_Phdr) || header_.e_phnum > segments_.size()) {
        return -ENOEXEC;
    }
    const auto size = static_cast<long>(segments().size_bytes());
    return sys(SYS_pread64, file_.fd(), segments_.data(), size, header_.e_phoff) == size ? 0
                                                                                         : -ENOEXEC;
}

abi::Path ElfFile::interpreter() const {
    abi::Path path{};
    for (const Elf64_Phdr& segment : segments()) {
        std::array<char, PATH_MAX> text{};
        if (segment.p_type != PT_INTERP || segment.p_filesz >= text.size()) continue;
        sys(SYS_pread64, file_.fd(), text.data(), segment.p_filesz, segment.p_offset);
        path.assign(text.data());
    }
    return path;
}

long ElfFile::load(LoadedImage& image, Address slot) const {
    if (const long result = reserve(image, slot); result != 0) return result;
    image.entry = image.bias + header_.e_entry;
    image.program_header_count = header_.e_phnum;
    Address mapped_end = image.extent.start;
    for (const Elf64_Phdr& segment : segments()) {
        if (segment.p_type == PT_GNU_STACK) image.executable_stack = (segment.p_flags & PF_X) != 0;
        if (segment.p_type != PT_LOAD) continue;
        if (header_.e_phoff - segment.p_offset < segment.p_filesz) {
            image.program_headers =
                image.bias + segment.p_vaddr + header_.e_phoff - segment.p_offset;
        }
        const Address start = page_floor(image.bias + segment.p_vaddr);
        if (start > mapped_end) sys(SYS_munmap, mapped_end, start - mapped_end);
        if (const long result = map(segment, image.bias); result != 0) return result;
        mapped_end =
            std::max(mapped_end, page_ceil(image.bias + segment.p_vaddr + segment.p_memsz));
    }
    return 0;
}

ElfFile::Layout ElfFile::layout() const {
    Range span{~Address{0}, 0};
    std::uint64_t alignment = abi::kPageSize;
    for (const Elf64_Phdr& segment : segments()) {
        if (segment.p_type != PT_LOAD) continue;
        const Range pages = Range::of_pages(segment.p_vaddr, segment.p_memsz);
        if (segment.p_filesz > segment.p_memsz) return {};
        span = {std::min(span.start, page_floor(pages.start)), std::max(span.end, pages.end)};
        if (std::has_single_bit(segment.p_align)) alignment = std::max(alignment, segment.p_align);
    }
    return {span.end > span.start ? span : Range{}, alignment};
}

std::uint64_t ElfFile::slot_size() const {
    constexpr std::uint64_t kSlotAlignment = 2 << 20;
    const auto [span, alignment] = layout();
    return is_position_independent() && alignment <= kSlotAlignment ? span.size() : 0;
}

/// Claims the address range of all segments, so that each can be mapped at its fixed distance.
long ElfFile::reserve(LoadedImage& image, Address slot) const {
    const auto [span, alignment] = layout();
    if (span.size() == 0) return -ENOEXEC;
    if (slot != 0) {
        image.extent = {slot, slot + span.size()};
        image.bias = slot - span.start;
        return 0;
    }
    const bool movable = is_position_independent();
    const std::uint64_t slack = movable ? alignment - abi::kPageSize : 0;
    const long claimed = sys(
        SYS_mmap, movable ? 0 : span.start, span.size() + slack, PROT_NONE,
        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (movable ? 0 : MAP_FIXED_NOREPLACE), -1, 0);
    if (abi::failed(claimed)) return claimed;
    const Address start = (claimed + slack) & ~(slack | (abi::kPageSize - 1));
    sys(SYS_munmap, claimed, start - claimed);
    sys(SYS_munmap, start + span.size(), claimed + slack - start);
    image.extent = {start, start + span.size()};
    image.bias = start - span.start;
    return 0;
}

long ElfFile::map(const Elf64_Phdr& segment, Address bias) const {
    const Address start = bias + segment.p_vaddr;
    const Address file_end = start + segment.p_filesz;
    const int protection = protection_of(segment);
    Address zeroes = page_floor(start);
    if (segment.p_filesz != 0) {
        const long result =
            sys(SYS_mmap, page_floor(start), file_end - page_floor(start), protection,
                MAP_PRIVATE | MAP_FIXED, file_.fd(), page_floor(segment.p_offset));
        if (abi::failed(result)) return result;
        zeroes = page_ceil(file_end);
        if (segment.p_memsz > segment.p_filesz) {
            const std::array<std::uint8_t, abi::kPageSize> blank{};
            write_guest(file_end, blank.data(), zeroes - file_end);
        }
    }
    const Address end = page_ceil(start + segment.p_memsz);
    if (end <= zeroes) return 0;
    const long result = sys(SYS_mmap, zeroes, end - zeroes, protection,
                            MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS, -1, 0);
    return abi::failed(result) ? result : 0;
}

Executable::Executable(abi::Channel& channel, const char* path) : error_(open(channel, path)) {
    if (program_.is_32_bit()) {
        serve::refuse(channel, {path,
                                " is a 32-bit program.\nThe software tracers run only x86-64 code; "
                                "use a 64-bit build."});
    }
}

abi::Path Executable::real_path() const {
    abi::Path path{};
    read_link(link_to(program_.file().fd()).c_str(), path);
    return path;
}

long Executable::open(abi::Channel& channel, const char* path) {
    for (std::size_t depth = 0;; ++depth) {
        log_read_path(channel, path);
        const long result = program_.open(path);
        if (result == 0) break;
        if (result != -ENOEXEC) return result;
        if (depth == kDeepestScript) return -ELOOP;
        path = read_script_line(path, lines_[depth]);
        if (path == nullptr) return -ENOEXEC;
    }
    const abi::Path interpreter = program_.interpreter();
    log_read_path(channel, interpreter.c_str());
    return interpreter.empty() ? 0 : loader_.open(interpreter.c_str());
}

/// Puts the interpreter and its one optional argument before the arguments, and returns the first.
const char* Executable::read_script_line(const char* path, Line& line) {
    constexpr const char* kBlanks = " \t";
    sys(SYS_pread64, program_.file().fd(), line.data(), line.size() - 1, 0);
    if (line[0] != '#' || line[1] != '!') return nullptr;
    char* end = line.data() + std::strcspn(line.data(), "\n");
    while (end[-1] == ' ' || end[-1] == '\t') --end;
    *end = '\0';

    char* const interpreter = &line[2] + std::strspn(&line[2], kBlanks);
    if (*interpreter == '\0') return nullptr;
    char* const blank = interpreter + std::strcspn(interpreter, kBlanks);
    const char* const argument = blank + std::strspn(blank, kBlanks);
    *blank = '\0';

    if (first_argument_ == arguments_.size()) arguments_[--first_argument_] = path;
    if (argument != blank) arguments_[--first_argument_] = argument;
    return arguments_[--first_argument_] = interpreter;
}

}  // namespace branchfuzz::runtime
