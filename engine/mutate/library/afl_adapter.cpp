#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>

#include <chrono>
#include <csignal>
#include <cstring>
#include <unordered_map>
#include <unordered_set>

#include "engine/mutate/library/adapters.h"
#include "engine/mutate/random.h"
#include "tracer/base/files.h"
#include "tracer/base/hash.h"

namespace branchfuzz::mutator_protocol {
namespace {

/// `afl_state_t` has no stable layout. A library gets memory in its place that cannot be touched,
/// so that one which needs it is told from one which has a bug.
constexpr std::size_t kStateSize = 256 << 20;
std::uint8_t* afl_state = nullptr;

void on_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
    if (static_cast<std::size_t>(static_cast<std::uint8_t*>(info->si_addr) - afl_state) >=
        kStateSize)
        _exit(1);
    // The fault is in the library's own code, so no lock of the C library is held.
    send_message(
        kSocket,
        refusal_for("reaches into AFL++'s private state (afl_state_t), which only afl-fuzz has"));
    _exit(0);
}

void* guarded_state() {
    afl_state = static_cast<std::uint8_t*>(
        mmap(nullptr, kStateSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, nullptr);
    return afl_state;
}

class AflLibrary {
public:
    AflLibrary(void* library, const fs::path& folder)
        : library_(library), queue_(folder / "queue") {}

    Message operator()(Message& call) {
        largest_ = call.largest;
        switch (call.call) {
            case Call::load_afl: return load(call.number);
            case Call::fuzz:
                begin_stage(std::move(call.parts), call.number);
                return {Call::done, 0, fuzz()};
            case Call::fuzz_on:
                for (const Bytes& found : call.parts) file_of(found, stage_.file.c_str());
                return {Call::done, 0, fuzz()};
            case Call::havoc:
            case Call::post_process: return change_each(call);
            case Call::post_run:
                for (std::uint32_t i = 0; i < call.number; ++i) find<void()>("post_run")(data_);
                return {};
            case Call::start_trim: return start_trim(std::move(call.parts.front()));
            case Call::go_on_trimming:
                if (call.number != 0) keep_candidate();
                return trim(find<int(unsigned)>("post_trim")(data_, call.number));
            default:
                if (auto* const deinit = find<void()>("deinit")) deinit(data_);
                return {};
        }
    }

private:
    using Buffer = std::uint8_t*;
    using Time = std::chrono::steady_clock;
    static constexpr std::chrono::seconds kAnswerTime{1};

    /// The mutating of one parent.
    struct Stage {
        std::string file;
        /// The parent, and its donors.
        std::vector<Bytes> inputs;
        std::size_t mutants_left = 0;
        std::size_t calls_left = 0;
    };

    /// Each function first takes what `init` has returned.
    template <typename>
    struct WithData;
    template <typename Result, typename... Parameters>
    struct WithData<Result(Parameters...)> {
        using Pointer = Result (*)(void*, Parameters...);
    };

    /// Null if the library has none.
    template <typename Function>
    WithData<Function>::Pointer find(const char* name) {
        const auto [known, is_new] = functions_.try_emplace(name);
        if (is_new) known->second = dlsym(library_, (std::string("afl_custom_") + name).c_str());
        return reinterpret_cast<WithData<Function>::Pointer>(known->second);
    }
    bool has(const char* name) { return find<void()>(name) != nullptr; }

    Message load(std::uint32_t seed) {
        if (!has("init"))
            return refusal_for("has no afl_custom_init, so it is no mutator for AFL++");
        random_ = Random(seed);
        fs::create_directories(queue_);
        setenv("AFL_CUSTOM_INFO_OUT", queue_.parent_path().c_str(), 0);
        data_ = find<void*(unsigned)>("init")(guarded_state(), seed);
        auto* const odds = find<std::uint8_t()>("havoc_mutation_probability");
        const std::array<std::pair<bool, Abilities>, 7> abilities{
            {{has("fuzz") || has("mutator"), can_fuzz},
             {has("havoc_mutation") && (odds == nullptr || odds(data_) != 0), can_havoc},
             {has("post_process"), can_post_process},
             {has("post_run"), can_post_run},
             {has("init_trim") && has("trim") && has("post_trim"), can_trim},
             {has("queue_new_entry"), wants_finds},
             {has("describe"), can_describe}}};
        Message answer;
        for (const auto& [is_there, ability] : abilities) answer.number |= is_there ? ability : 0;
        return answer;
    }

    /// Some libraries read an input from its file, and keep files of their own beside it. One that
    /// they have not made themselves comes as a seed, with no `parent`.
    std::string file_of(ByteView input, const char* parent = nullptr) {
        auto* const add = find<std::uint8_t(const char*, const char*)>("queue_new_entry");
        if (add == nullptr && !has("queue_get")) return {};
        const auto [known, is_new] = files_.try_emplace(hash_bytes(input));
        std::string& path = known->second;
        if (!is_new) return path;
        path = queue_ / fmt::format("id:{:06},{}:{:016x}", file_count_++,
                                    parent != nullptr ? "hash" : "orig", known->first);
        write_all(open_for_writing(path, O_TRUNC).get(), input, path);
        if (add != nullptr && add(data_, path.c_str(), parent) != 0) rewritten_.insert(path);
        return path;
    }

    /// Makes it the library's current input, unless that does not want it.
    bool choose(const std::string& file) {
        auto* const get = find<std::uint8_t(const char*)>("queue_get");
        return get == nullptr || get(data_, file.c_str()) != 0;
    }

    void begin_stage(std::vector<Bytes> inputs, std::size_t wanted) {
        stage_ = {file_of(inputs.front()), std::move(inputs), std::min(16 * wanted, kMostInputs)};
        if (rewritten_.contains(stage_.file)) {
            if (Bytes content = read_file(stage_.file, largest_); !content.empty())
                stage_.inputs.front() = std::move(content);
        }
        if (!choose(stage_.file)) return;
        const Bytes& parent = stage_.inputs.front();
        auto* const ask = find<std::uint32_t(const std::uint8_t*, std::size_t)>("fuzz_count");
        stage_.calls_left = ask != nullptr ? ask(data_, parent.data(), parent.size()) : wanted;
    }

    /// A library may go through phases of its own. So it makes all that it has asked for, and if
    /// those are very many, an even sample of them is run. An answer takes a second at most.
    std::vector<Bytes> fuzz() {
        using Fuzz = std::size_t(Buffer, std::size_t, Buffer*, Buffer, std::size_t, std::size_t);
        auto* const make = find<Fuzz>(has("fuzz") ? "fuzz" : "mutator");
        const Bytes& parent = stage_.inputs.front();
        const Time::time_point end = Time::now() + kAnswerTime;
        std::vector<Bytes> parts;
        for (std::size_t bytes = 0; stage_.calls_left != 0 && stage_.mutants_left != 0 &&
                                    bytes < kMostBytes && Time::now() < end;) {
            Bytes donor = has("splice_optout") ? Bytes{} : random_.pick(stage_.inputs);
            if (donor.size() < 4) donor = Bytes{};
            Buffer out = nullptr;
            const std::size_t size = make(data_, copy_of(parent), parent.size(), &out, donor.data(),
                                          donor.size(), largest_);
            if (out == nullptr) break;
            if (random_.below(stage_.calls_left--) >= stage_.mutants_left || size == 0) continue;
            --stage_.mutants_left;
            bytes += parts.emplace_back(result(out, size)).size();
            if (has("describe")) parts.push_back(description());
            if (has("queue_new_entry")) break;
        }
        return parts;
    }

    /// Of the last mutant. It is asked for at once, since others are made before that one runs.
    Bytes description() {
        constexpr std::size_t kRoom = 128;
        const char* const text = find<const char*(std::size_t)>("describe")(data_, kRoom);
        return text != nullptr ? Bytes(text, text + strnlen(text, kRoom)) : Bytes{};
    }

    Message change_each(const Message& call) {
        const Time::time_point end = Time::now() + kAnswerTime;
        Message answer;
        for (const Bytes& part : call.parts) {
            answer.parts.push_back(change(call.call, part));
            if (Time::now() >= end) break;
        }
        return answer;
    }

    Bytes change(Call call, const Bytes& input) {
        Buffer out = nullptr;
        const std::size_t size =
            call == Call::havoc
                ? find<std::size_t(Buffer, std::size_t, Buffer*, std::size_t)>("havoc_mutation")(
                      data_, copy_of(input), input.size(), &out, largest_)
                : find<std::size_t(Buffer, std::size_t, Buffer*)>("post_process")(
                      data_, copy_of(input), input.size(), &out);
        return result(out, size);
    }

    Message start_trim(Bytes input) {
        trimmed_ = std::move(input);
        trimmed_hash_ = hash_bytes(trimmed_);
        if (!choose(file_of(trimmed_))) return {};
        trim_steps_ =
            find<int(Buffer, std::size_t)>("init_trim")(data_, trimmed_.data(), trimmed_.size());
        return trim(0);
    }

    Message trim(int step) {
        if (step < 0 || step >= trim_steps_) return {};
        Buffer out = nullptr;
        const std::size_t size = find<std::size_t(Buffer*)>("trim")(data_, &out);
        candidate_ = result(out, size);
        return {Call::done, 0, {candidate_}};
    }

    /// The input keeps its file's name, under which the library may know more of it.
    void keep_candidate() {
        auto file = files_.extract(trimmed_hash_);
        if (!file) return;
        write_all(open_for_writing(file.mapped(), O_TRUNC).get(), candidate_, file.mapped());
        file.key() = trimmed_hash_ = hash_bytes(candidate_);
        files_.insert(std::move(file));
    }

    /// A library may change the input where it lies, up to the largest size.
    Buffer copy_of(ByteView input) {
        buffer_.resize(std::max(largest_, input.size()) + 1);
        *std::ranges::copy(input, buffer_.begin()).out = 0;
        return buffer_.data();
    }
    [[nodiscard]] Bytes result(Buffer out, std::size_t size) const {
        return out != nullptr ? Bytes(out, out + std::min(size, largest_)) : Bytes{};
    }

    void* library_;
    fs::path queue_;
    std::unordered_map<std::string_view, void*> functions_;
    void* data_ = nullptr;
    Random random_{0};
    std::size_t largest_ = 0;
    Bytes buffer_;
    /// By the hash of their content.
    std::unordered_map<std::uint64_t, std::string> files_;
    /// The files that the library has changed. It mutates what they hold in place of their inputs.
    std::unordered_set<std::string> rewritten_;
    std::size_t file_count_ = 0;
    Stage stage_;
    Bytes trimmed_;
    std::uint64_t trimmed_hash_ = 0;
    Bytes candidate_;
    int trim_steps_ = 0;
};

}  // namespace

Adapter adapt_afl(void* library, const fs::path& folder) {
    return AflLibrary(library, folder);
}

}  // namespace branchfuzz::mutator_protocol
