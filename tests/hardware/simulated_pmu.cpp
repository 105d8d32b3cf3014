#include "tests/hardware/simulated_pmu.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <sstream>

namespace branchfuzz::testing {
namespace {

constexpr std::uint32_t kPtType = 10;
constexpr std::uint32_t kBtsType = 11;
constexpr int kFirstSoftwareEvent = 1 << 24;

template <typename Result>
Result fail(int error, Result result) {
    errno = error;
    return result;
}

/// As pt_event_valid in Linux's arch/x86/events/intel/pt.c.
bool is_valid_pt_config(std::uint64_t config) {
    constexpr std::uint64_t kKnown = 0x3ee03;
    const bool has_pt = (config & 1) != 0;
    const bool has_branch = (config >> 13 & 1) != 0;
    const bool period_is_listed = (0x249 >> (config >> 14 & 15) & 1) != 0;
    return (config & ~kKnown) == 0 && has_pt == has_branch && period_is_listed;
}

}  // namespace

SimulatedPmu::SimulatedPmu() {
    const std::map<std::string, std::string> pt{{"type", std::to_string(kPtType)},
                                                {"format/pt", "config:0"},
                                                {"format/cyc", "config:1"},
                                                {"format/mtc", "config:9"},
                                                {"format/tsc", "config:10"},
                                                {"format/noretcomp", "config:11"},
                                                {"format/branch", "config:13"},
                                                {"format/mtc_period", "config:14-17"},
                                                {"caps/psb_cyc", "1"},
                                                {"caps/mtc", "1"},
                                                {"caps/mtc_periods", "249"},
                                                {"caps/num_address_ranges", "2"},
                                                {"nr_addr_filters", "2"},
                                                {"max_nonturbo_ratio", "30"},
                                                {"tsc_art_ratio", "250:2"}};
    for (const auto& [name, text] : pt) files[kPtFolder + name] = text + '\n';
    files[kBtsFolder + std::string("type")] = std::to_string(kBtsType) + '\n';
    files["/proc/sys/kernel/perf_event_paranoid"] = "1\n";
    set_cpu("GenuineIntel", 94, "bts intel_pt");
    use(this);
}

SimulatedPmu::~SimulatedPmu() {
    use(nullptr);
}

void SimulatedPmu::set_cpu(const std::string& vendor, int model, const std::string& flags) {
    files["/proc/cpuinfo"] = fmt::format(
        "processor\t: 0\nvendor_id\t: {}\ncpu family\t: 6\nmodel\t\t: {}\nmodel name\t: "
        "simulated\nstepping\t: 3\nflags\t\t: fpu {} sse2\n\n",
        vendor, model, flags);
}

std::optional<std::string> SimulatedPmu::read_text(const std::string& path) {
    const auto file = files.find(path);
    return file != files.end() ? std::optional(file->second) : std::nullopt;
}

int SimulatedPmu::open_event(const perf_event_attr& attribute, pid_t pid, int core) {
    const std::scoped_lock held(mutex_);
    if (open_error != 0 && failing_core.value_or(core) == core) return fail(open_error, -1);
    if (attribute.type == PERF_TYPE_SOFTWARE) {
        for (auto& [number, open] : events_)
            open.settings.is_anchored |= open.task == pid && attribute.inherit == 0;
        return *software_events_
                    .insert(software_events_.empty() ? kFirstSoftwareEvent
                                                     : *software_events_.rbegin() + 1)
                    .first;
    }
    if (attribute.type != kPtType && attribute.type != kBtsType) return fail(ENOENT, -1);
    if (attribute.exclude_kernel == 0) return fail(EACCES, -1);
    if (attribute.type == kPtType ? !is_valid_pt_config(attribute.config) : attribute.config != 0)
        return fail(EINVAL, -1);
    const int event = static_cast<int>(++counts.opened);
    events_.emplace(event, OpenEvent{{attribute}, pid, core}).first->second.rings.stops_silently =
        stops_silently;
    counts.filters = 0;
    return event;
}

void SimulatedPmu::close_event(int event) {
    const std::scoped_lock held(mutex_);
    events_.erase(event);
    software_events_.erase(event);
}

void* SimulatedPmu::map(int event, std::size_t size, std::size_t offset) {
    const std::scoped_lock held(mutex_);
    OpenEvent& open = events_.at(event);
    perf_event_mmap_page*& control = open.rings.control;
    const bool is_aux = offset != 0;
    const bool fits = is_aux ? control != nullptr && offset == control->aux_offset &&
                                   offset >= control->data_offset + control->data_size &&
                                   size == control->aux_size && std::has_single_bit(size)
                             : std::has_single_bit(size - abi::kPageSize);
    if (!fits || (open.settings.attribute.inherit != 0 && open.core < 0))
        return fail(EINVAL, nullptr);
    if (failing_mappings.contains(++counts.mappings)) return fail(ENOMEM, nullptr);
    if (counts.locked + size > lock_limit) return fail(EPERM, nullptr);

    counts.locked += size;
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (is_aux) {
        open.rings.aux = static_cast<std::uint8_t*>(memory);
        counts.trace_size = size;
    } else {
        control = static_cast<perf_event_mmap_page*>(memory);
        control->data_offset = abi::kPageSize;
        control->data_size = size - abi::kPageSize;
        control->cap_user_time = 1;
        control->time_mult = 1;
    }
    return memory;
}

void SimulatedPmu::unmap(void* address, std::size_t size) {
    const std::scoped_lock held(mutex_);
    for (auto& [number, open] : events_) {
        if (open.rings.aux == address) open.stepped.reset();
    }
    counts.locked -= size;
    munmap(address, size);
}

int SimulatedPmu::set_filter(int event, const std::string& filter) {
    const std::scoped_lock held(mutex_);
    std::istringstream items(filter);
    EventSettings& settings = events_.at(event).settings;
    decltype(settings.filters) ranges;
    for (std::string item; std::getline(items, item, ',');) {
        std::istringstream words(item);
        std::string action;
        auto& [start, size] = ranges.emplace_back();
        (words >> action >> std::hex >> start).ignore() >> size;
        const bool names_file = words.peek() == '@';
        if (action != "filter" || size == 0 || (!names_file && refuses_absolute_filters))
            return fail(EINVAL, -1);
        // It is resolved only in the task that maps the file, and is empty in forks and threads.
        if (names_file) size = 0;
    }
    if (ranges.size() > std::stoul(files[kPtFolder + std::string("nr_addr_filters")]) ||
        settings.attribute.type != kPtType)
        return fail(EOPNOTSUPP, -1);
    counts.filters = ranges.size();
    settings.filters = std::move(ranges);
    return 0;
}

void SimulatedPmu::visit_core(int core) {
    const std::scoped_lock held(mutex_);
    for (auto& [number, open] : events_) {
        if (open.core == core && open.stepped) open.stepped->visit();
    }
}

void SimulatedPmu::on_attach(int event, abi::Channel& channel) {
    const std::scoped_lock held(mutex_);
    OpenEvent& open = events_.at(event);
    open.unit = std::make_unique<TraceUnit>(
        open.settings.attribute.type == kPtType ? perf::TraceFormat::pt : perf::TraceFormat::bts,
        open.settings, open.rings, faults, event);
    if (channel.settings.execution == abi::Execution::direct) {
        open.stepped = std::make_unique<SteppedCore>(*open.unit, open.task, channel, steps_all);
    } else {
        open.twin = std::make_unique<TwinCore>(*open.unit, open.rings, open.settings.is_anchored,
                                               faults.overlay);
    }
}

void SimulatedPmu::on_start_up(int event, const TargetSpec& spec, bool forks,
                               const std::function<void()>& drain) {
    if (const auto& twin = event_of(event).twin) twin->start_up(spec, forks, drain);
}

void SimulatedPmu::on_run(int event, ByteView input, Duration timeout,
                          const std::function<void()>& drain) {
    if (const auto& twin = event_of(event).twin) twin->run(input, timeout, drain);
    const std::scoped_lock held(mutex_);
    ++counts.runs;
}

SimulatedPmu::OpenEvent& SimulatedPmu::event_of(int event) {
    const std::scoped_lock held(mutex_);
    return events_.at(event);
}

}  // namespace branchfuzz::testing
