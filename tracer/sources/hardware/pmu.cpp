#include "tracer/sources/hardware/pmu.h"

#include <fmt/format.h>
#include <linux/capability.h>
#include <unistd.h>

#include <bit>

#include "tracer/base/error.h"

namespace branchfuzz {
namespace {

using perf::TraceFormat;

constexpr const char* kUseSoft = "Use --tracer soft, which needs no hardware.";

/// The number that `text` has after `marker`; 0 if there is none.
std::uint64_t number_in(const std::string& text, std::string_view marker = "", int base = 10) {
    const std::size_t at = text.find(marker);
    return at == std::string::npos ? 0 : std::strtoull(&text[at + marker.size()], nullptr, base);
}

/// The first CPU's entry in /proc/cpuinfo.
class CpuInfo {
public:
    explicit CpuInfo(PerfSystem& system)
        : text_('\n' + system.read_text("/proc/cpuinfo").value_or("")) {}

    [[nodiscard]] std::string field(const std::string& name) const {
        const std::size_t line = text_.find('\n' + name + '\t');
        const std::size_t colon = text_.find(": ", line);
        if (colon == std::string::npos) return "";
        return text_.substr(colon + 2, text_.find('\n', colon) - colon - 2);
    }
    [[nodiscard]] bool has_flag(const std::string& flag) const {
        return (' ' + field("flags") + ' ').find(' ' + flag + ' ') != std::string::npos;
    }
    [[nodiscard]] CpuModel model() const {
        return {static_cast<std::uint16_t>(number_in(field("cpu family"))),
                static_cast<std::uint8_t>(number_in(field("model"))),
                static_cast<std::uint8_t>(number_in(field("stepping")))};
    }

private:
    std::string text_;
};

std::string explain_absence(const CpuInfo& cpu, TraceFormat format) {
    const bool is_pt = format == TraceFormat::pt;
    const std::string feature = is_pt ? "Intel PT" : "BTS";
    const std::string vendor = cpu.field("vendor_id");
    if (vendor != "GenuineIntel") {
        return fmt::format("this is {} CPU, and only Intel's have {}.\n{}",
                           vendor == "AuthenticAMD" ? "an AMD" : "no Intel", feature, kUseSoft);
    }
    const bool has_feature = cpu.has_flag(is_pt ? "intel_pt" : "bts");
    if (cpu.has_flag("hypervisor") && !has_feature) {
        return fmt::format(
            "this is a virtual machine, and its hypervisor does not pass {} on.\n"
            "Run on bare metal, or use --tracer soft.",
            feature);
    }
    if (!has_feature) return fmt::format("this CPU has no {}.\n{}", feature, kUseSoft);
    if (!is_pt && cpu.has_flag("pti")) {
        return "Linux turns BTS off when page-table isolation (KPTI) is on.\nUse --tracer pt or "
               "soft. Booting with pti=off gives BTS, and leaves this CPU open to Meltdown.";
    }
    return fmt::format(
        "the CPU has {}, but the kernel offers no driver for it.\nMount /sys, use a "
        "kernel with CONFIG_PERF_EVENTS, and turn off tracing by the firmware.",
        feature);
}

void read_pt_details(Pmu& pmu, const std::function<std::string(const char*)>& read) {
    const auto field = [&](const char* format, std::uint64_t value = 1) {
        const std::string place = read(format);
        return place.empty() ? 0 : value << (number_in(place, "config:") % 64);
    };
    const auto capability = [&](const char* name) { return number_in(read(name), "", 16); };

    pmu.config = field("format/noretcomp");
    // Either of these alone means something else, and older kernels have neither.
    if (field("format/pt") != 0 && field("format/branch") != 0)
        pmu.config |= field("format/pt") | field("format/branch");
    pmu.filters = read("nr_addr_filters").empty() ? capability("caps/num_address_ranges")
                                                  : number_in(read("nr_addr_filters"));

    pmu.timing_config =
        field("format/tsc") | (capability("caps/psb_cyc") != 0 ? field("format/cyc") : 0);
    constexpr unsigned kShortestUsefulPeriod = 3;
    const std::uint64_t periods = capability("caps/mtc_periods") >> kShortestUsefulPeriod;
    if (capability("caps/mtc") != 0 && periods != 0) {
        pmu.rates.mtc_period = kShortestUsefulPeriod + std::countr_zero(periods);
        pmu.timing_config |= field("format/mtc") | field("format/mtc_period", pmu.rates.mtc_period);
    }
    pmu.rates.numerator = number_in(read("tsc_art_ratio"));
    pmu.rates.denominator = number_in(read("tsc_art_ratio"), ":");
    pmu.rates.nominal_ratio = number_in(read("max_nonturbo_ratio"));
}

long paranoia_of(PerfSystem& system) {
    return std::strtol(
        system.read_text("/proc/sys/kernel/perf_event_paranoid").value_or("").c_str(), nullptr, 10);
}

/// BTS can hold kernel addresses, so Linux asks for the right to trace the kernel. It asks again at
/// each fork of the target, which has no capability (`inherit_event`).
void check_bts_is_allowed(PerfSystem& system) {
    if (const long level = paranoia_of(system); level > 1) {
        throw Error(
            "kernel.perf_event_paranoid is {}, and bts needs 1 or less, even as root.\nRun `sysctl "
            "kernel.perf_event_paranoid=1` as root, or use --tracer pt or soft.",
            level);
    }
}

std::string explain_refusal(PerfSystem& system) {
    const long level = paranoia_of(system);
    if (level <= 2) {
        return fmt::format(
            "perf_event_open is denied although kernel.perf_event_paranoid is {}, as "
            "a container's seccomp profile does.\nGive the container CAP_PERFMON.",
            level);
    }
    return fmt::format(
        "kernel.perf_event_paranoid is {}, and pt needs 2 or less.\nRun `sysctl "
        "kernel.perf_event_paranoid=2` as root, or run with CAP_SYS_ADMIN: at this level, which "
        "Debian and Ubuntu add, "
        "CAP_PERFMON is not enough.",
        level);
}

}  // namespace

Pmu Pmu::find(PerfSystem& system, TraceFormat format) {
    const CpuInfo cpu(system);
    Pmu pmu{.format = format, .cpu = cpu.model()};
    const auto read = [&](const char* name) {
        return system.read_text("/sys/bus/event_source/devices/intel_" + pmu.name() + '/' + name)
            .value_or("");
    };
    if (read("type").empty()) throw Error("{}", explain_absence(cpu, format));
    pmu.type = number_in(read("type"));
    format == TraceFormat::pt ? read_pt_details(pmu, read) : check_bts_is_allowed(system);
    return pmu;
}

std::string Pmu::name() const {
    return format == TraceFormat::pt ? "pt" : "bts";
}

// As `perf_mmap` in Linux's kernel/events/core.c.
std::size_t share_of_locked_memory(PerfSystem& system, std::size_t workers) {
    const auto read = [&](const char* path) { return system.read_text(path).value_or(""); };
    const std::size_t limit = system.raise_lock_limit();
    if (limit == SIZE_MAX || paranoia_of(system) < 0 ||
        (number_in(read("/proc/self/status"), "CapEff:", 16) >> CAP_IPC_LOCK & 1) != 0)
        return SIZE_MAX;
    const std::size_t for_each_core = number_in(read("/proc/sys/kernel/perf_event_mlock_kb")) << 10;
    return (limit + (for_each_core * sysconf(_SC_NPROCESSORS_ONLN))) / events_of(workers);
}

std::string explain_open_error(PerfSystem& system, const Pmu& pmu, int error) {
    switch (error) {
        case EACCES:
        case EPERM: return explain_refusal(system);
        case EBUSY:
            return "the tracing unit is busy: on many CPUs, PT, BTS and LBR exclude each other on "
                   "the whole machine, whichever programs they trace.\nEnd the other user (look "
                   "for `perf record -b`, `perf record -a`, or a campaign under the other tracer), "
                   "or use --tracer soft.";
        case EMFILE:
        case ENFILE: return "no file descriptor is left.\nRaise `ulimit -n`, or lower -j.";
        case ENOMEM: return "the kernel is out of memory.\nFree some, or lower -j.";
        case ENOSYS:
            return fmt::format("this kernel or its sandbox has no perf_event_open.\n{}", kUseSoft);
        case ENOENT:
        case ENODEV:
            return fmt::format(
                "the kernel lists intel_{} but has none for this core.\nChoose "
                "other cores with taskset, or use --tracer soft.",
                pmu.name());
        default:
            return fmt::format(
                "the kernel rejects the event's settings: {}.\nUse Linux 4.15 or "
                "later, or --tracer soft.",
                errno_text(error));
    }
}

}  // namespace branchfuzz
