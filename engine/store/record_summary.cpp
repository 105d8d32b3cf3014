#include "engine/store/record_summary.h"

#include <fmt/format.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "tracer/base/text.h"

namespace branchfuzz {
namespace {

using Json = nlohmann::json;
using Names = std::initializer_list<std::string_view>;

constexpr std::size_t kMostModules = 2047;

// Each in the order of its enumeration.
const Names kOutcomes{"exited", "timed-out", "crashed", "killed-server", "refused"};
const Names kOrigins{"none", "original", "rerun", "recording"};
const Names kFrameKinds{"call", "tail-call", "entry", "signal"};
const Names kErrorKinds{"past-block",
                        "before-block",
                        "use-after-free",
                        "double-free",
                        "invalid-free",
                        "mismatched-free",
                        "overlap",
                        "negative-size",
                        "uninitialised-branch",
                        "uninitialised-address",
                        "uninitialised-output"};
const Names kBlockFamilies{"malloc", "new", "new[]"};

// The layout is written once, in these functions, for both the Writer and the Reader.

void layout(auto& io, ModuleEntry& module) {
    io("name", module.name);
    io("path", module.path);
    io("identity", module.identity);
    io.hex("link_address", module.link_address);
}

void layout(auto& io, LoadedFile& file) {
    io("path", file.path);
    io.hex("base", file.base);
    io.hex("end", file.end);
}

void layout(auto& io, MemoryError& error) {
    io.choice("kind", error.kind, kErrorKinds);
    io("writes", error.writes);
    io.hex("address", error.address);
    io.hex("size", error.size);
    io("callee", error.callee);
    io("block", error.block);
    io.hex("block_start", error.block_start);
    io("block_size", error.block_size);
    io("freed", error.is_freed);
    io.choice("allocated_by", error.allocated_by, kBlockFamilies);
    io.choice("freed_by", error.freed_by, kBlockFamilies);
    io("survived", error.is_survived);
    io("later_crash", error.later_crash);
}

void layout(auto& io, Crash& crash) {
    io("signal", crash.signal);
    io("code", crash.code);
    io.unless_zero("exception", crash.exception);
    io("is_fault", crash.is_fault);
    io.hex("fault_address", crash.fault_address);
    io.hex("pc", crash.pc);
    for (std::size_t i = 0; i < kRegisterNames.size(); ++i)
        io.hex(kRegisterNames[i], crash.registers[i]);
    io("bytes", crash.instruction);
    io("location", crash.location);
    io("stack_overflow", crash.stack_overflow);
    io("wild_pc", crash.wild_pc);
    io("callers", crash.callers);
    io("files", crash.files);
    if (crash.signal == kMemoryErrorSignal) io("memory_error", crash.memory);
}

void layout(auto& io, Verdict& verdict) {
    io("title", verdict.title);
    io("detail", verdict.detail);
    io("access", verdict.access);
    io("instruction", verdict.instruction);
}

void layout(auto& io, StackFrame& frame) {
    io.choice("kind", frame.kind, kFrameKinds);
    io("site", frame.site);
    io("callee", frame.callee);
    io("signal", frame.signal);
}

void layout(auto& io, Ending& ending) {
    io("thread", ending.thread);
    io("position", ending.position);
    io("stack", ending.stack);
    io("omitted", ending.omitted);
    io("omitted_after", ending.omitted_after);
    io("partial", ending.partial);
}

void layout(auto& io, Edge& edge) {
    io("from", edge.from);
    io("to", edge.to);
}

void layout(auto& io, PlaceName& name) {
    io("function", name.function);
    io("file", name.file);
    io("line", name.line);
    io("import", name.import);
    io("unlisted", name.is_unlisted);
}

void layout(auto& io, Utterance& utterance) {
    io("ours", utterance.is_ours);
    io("close", utterance.is_close);
    io("size", utterance.size);
    io("bytes", utterance.bytes);
}

void layout(auto& io, CrashRecord& record) {
    io("folder", record.target.folder);
    io("target_options", record.target.target_options);
    io("command", record.target.command);
    // Format 1 has none of these.
    io.if_present("environment", record.target.environment);
    io.if_present("inherited_names", record.target.inherited_names);
    io.if_present("date", record.target.date);
    io.if_present("instance", record.target.instance);
    // Formats 1 and 2 lack it.
    io.if_present("schedule", record.schedule);
    // It came with format 4.
    io.if_present("conversation", record.outcome.conversation);
    // And this with format 5.
    io.if_present("lead_in", record.target.lead_in);
    io.choice("outcome", record.outcome.kind, kOutcomes);
    io("status", record.outcome.status);
    io("crash", record.outcome.crash);
    io("native", record.native);
    io("crashes", record.reproduced.crashes);
    io("runs", record.reproduced.runs);
    io("standard_error", record.standard_error);
    io("identities", record.identities);
    io("library_place", record.library_place);
    io("verdict", record.verdict);
    io("places", record.places);
    io.choice("origin", record.origin, kOrigins);
    io("tracer", record.tracer);
    io("trace_whole", record.outcome.trace_whole);
    io("other_ending", record.other_ending);
    io("ending", record.ending);
    io("edges", record.edges);
    io("names", record.names);
    if (!record.outcome.is_memory_error()) return;
    io("checked_errors", record.checked.crashes);
    io("checked_runs", record.checked.runs);
    io("native_ending", record.native_ending);
    io("allocation", record.allocation);
    io("release", record.release);
}

template <typename T>
concept Text = std::is_same_v<T, std::string> || std::is_same_v<T, fs::path>;
template <typename T>
concept Map = requires { typename T::mapped_type; };

struct Writer {
    template <typename T>
    Json encode(const T& value) {
        if constexpr (std::is_arithmetic_v<T>) {
            return value;
        } else if constexpr (Text<T>) {
            // JSON holds only Unicode, and these can be any bytes.
            return as_field(std::string(value));
        } else if constexpr (std::is_same_v<T, Bytes>) {
            return as_field(as_text(value));
        } else if constexpr (std::is_same_v<T, Location>) {
            return Json::array({numbers.number_of(value.module), value.offset});
        } else if constexpr (Map<T>) {
            Json list = Json::array();
            for (const auto& [key, each] : value)
                list.push_back(Json::array({encode(key), encode(each)}));
            return list;
        } else if constexpr (std::ranges::range<T>) {
            Json list = Json::array();
            for (const auto& each : value) list.push_back(encode(each));
            return list;
        } else {
            Writer inner{numbers};
            // A layout changes nothing by itself, and a Writer only reads.
            layout(inner, const_cast<T&>(value));
            return std::move(inner.object);
        }
    }

    void operator()(const char* key, const auto& value) { object[key] = encode(value); }
    void if_present(const char* key, const auto& value) { (*this)(key, value); }
    void unless_zero(const char* key, auto value) {
        if (value != 0) hex(key, value);
    }
    void hex(const char* key, auto value) {
        object[key] = fmt::format("{:#x}", static_cast<std::uint64_t>(value));
    }
    void choice(const char* key, auto value, Names names) {
        object[key] = names.begin()[static_cast<std::size_t>(value)];
    }

    ModuleNumbers& numbers;
    Json object = Json::object();
};

struct Reader {
    static const Json::array_t& list_in(const Json& json) {
        return json.get_ref<const Json::array_t&>();
    }

    template <typename T>
    void decode(const Json& json, T& value) const {
        if constexpr (std::is_arithmetic_v<T>) {
            if (json.is_number_float()) throw DamagedRecord("its summary holds a fraction");
            value = json.get<T>();
        } else if constexpr (Text<T>) {
            value = from_field(json.get_ref<const std::string&>());
        } else if constexpr (std::is_same_v<T, Bytes>) {
            const std::string text = from_field(json.get_ref<const std::string&>());
            value.assign(text.begin(), text.end());
        } else if constexpr (std::is_same_v<T, Location>) {
            std::array<std::uint64_t, 2> pair{};
            decode(json, pair);
            value = numbers.locate(pair[0], pair[1]);
        } else if constexpr (Map<T>) {
            for (const Json& pair : list_in(json)) {
                typename T::key_type key;
                decode(pair.at(0), key);
                decode(pair.at(1), value[key]);
            }
        } else if constexpr (requires { value.emplace_back(); }) {
            for (const Json& each : list_in(json)) decode(each, value.emplace_back());
        } else if constexpr (std::ranges::range<T>) {
            for (std::size_t i = 0; i < value.size(); ++i) decode(json.at(i), value[i]);
        } else {
            Reader inner{numbers, json};
            layout(inner, value);
        }
    }

    void operator()(const char* key, auto& value) const { decode(object.at(key), value); }

    void if_present(const char* key, auto& value) const {
        if (object.contains(key)) (*this)(key, value);
    }

    void unless_zero(const char* key, std::uint32_t& value) const {
        std::uint64_t number = 0;
        if (object.contains(key)) hex(key, number);
        value = static_cast<std::uint32_t>(number);
    }

    template <typename T>
    void hex(const char* key, T& value) const {
        const std::string_view text = object.at(key).get_ref<const std::string&>();
        std::uint64_t number = 0;
        if (!text.starts_with("0x") ||
            std::from_chars(text.begin() + 2, text.end(), number, 16).ec != std::errc{}) {
            throw DamagedRecord("its {} is no number", key);
        }
        value = T{number};
    }

    template <typename T>
    void choice(const char* key, T& value, Names names) const {
        const auto found = std::ranges::find(names, object.at(key).get_ref<const std::string&>());
        if (found == names.end()) throw DamagedRecord("its {} is of no known kind", key);
        value = static_cast<T>(found - names.begin());
    }

    const ModuleNumbers& numbers;
    const Json& object;
};

}  // namespace

std::string format_summary(const CrashRecord& record, const ModuleSet& modules,
                           ModuleNumbers& numbers) {
    Writer writer{numbers};
    writer.object = writer.encode(record);
    std::vector<ModuleEntry> entries;
    for (const ModuleId id : numbers.ids()) {
        const Module& module = modules.at(id);
        entries.push_back(
            {module.name, module.path, module.image.identity(), module.image.link_address()});
    }
    writer("modules", entries);
    writer("branches", record.trace.branches());
    return writer.object.dump();
}

CrashRecord parse_summary(std::string_view text, std::vector<Section> pieces,
                          const std::function<ModuleId(const ModuleEntry&)>& add_module) try {
    const Json json = Json::parse(text);
    CrashRecord record;
    record.trace.pieces = std::move(pieces);
    const Reader reader{record.trace.numbers, json};
    std::vector<ModuleEntry> entries;
    reader("modules", entries);
    if (entries.size() > kMostModules) throw DamagedRecord("it has too many modules");
    for (const ModuleEntry& entry : entries) record.trace.numbers.append(add_module(entry));
    reader.decode(json, record);

    std::uint64_t branches = 0;
    reader("branches", branches);
    if (branches != record.trace.branches() || record.ending.position > branches)
        throw DamagedRecord("its trace is not as long as its summary says");
    return record;
} catch (const Json::exception& error) {
    throw DamagedRecord("its summary cannot be read ({})",
                        printable(std::string_view(error.what()).substr(0, 200)));
}

std::string format_crash(const Crash& crash, ModuleNumbers& numbers) {
    return Writer{numbers}.encode(crash).dump();
}

Crash parse_crash(std::string_view text, const ModuleNumbers& numbers) try {
    const Json json = Json::parse(text);
    Crash crash;
    Reader{numbers, json}.decode(json, crash);
    return crash;
} catch (const Json::exception&) {
    throw DamagedRecord("a crash in it cannot be read");
}

}  // namespace branchfuzz
