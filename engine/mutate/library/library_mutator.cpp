#include "engine/mutate/library/library_mutator.h"

#include <sys/socket.h>

#include "tracer/base/interrupt.h"
#include "tracer/base/log.h"
#include "tracer/base/text.h"
#include "tracer/image/elf_file.h"

namespace branchfuzz {

using enum mutator_protocol::Abilities;

bool MutatorLibrary::is_in_harness(const fs::path& harness) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(harness);
    return file &&
           (file->exports("LLVMFuzzerCustomMutator") || file->exports("LLVMFuzzerCustomCrossOver"));
}

bool MutatorLibrary::sends_inputs(const fs::path& library) {
    const std::unique_ptr<ElfFile> file = ElfFile::open(library);
    return file && file->exports("afl_custom_fuzz_send");
}

LibraryMutator::LibraryMutator(const MutatorLibrary& library, Tokens& tokens, std::size_t largest,
                               std::uint64_t seed)
    : library_(library), largest_(largest), random_(seed), bytes_(tokens, largest, seed) {
    // A harness may be slow to start, and what is wrong with one is said when it first runs.
    if (library.interface == MutatorLibrary::Interface::libfuzzer) {
        abilities_ = can_fuzz;
        return;
    }
    if (!start()) {
        throw_if_interrupted();
        throw Error(
            "the mutator {} crashed, hung or ended as it started.\nGive it the variables that it "
            "needs with --env, "
            "and the places that it writes with --allow-write.",
            shown(library.spec.program()));
    }
}

LibraryMutator::~LibraryMutator() {
    if (helper_ && mutator_protocol::send_message(socket_.get(), {Call::end}))
        mutator_protocol::receive_message(socket_.get(), 0);
}

bool LibraryMutator::suits(const Parent& /*parent*/) const {
    return can(can_fuzz | can_havoc);
}

void LibraryMutator::mutate(const Parent& parent, std::span<const Parent> donors,
                            std::vector<Mutant>& mutants) {
    if (!can(can_fuzz) || (can(can_havoc) && random_.one_in(4))) {
        if (library_.is_exclusive) {
            for (Mutant& mutant : mutants) mutant.assign(parent.data, {});
        } else {
            bytes_.mutate(parent, donors, mutants);
        }
        return change_each(Call::havoc, mutants);
    }
    Message request{Call::fuzz,
                    static_cast<std::uint32_t>(mutants.size()),
                    {{parent.data.begin(), parent.data.end()}}};
    for (const Parent& donor : donors)
        request.parts.emplace_back(donor.data.begin(), donor.data.end());
    ask_for_mutants(std::move(request), mutants);
}

void LibraryMutator::go_on(std::vector<Mutant>& mutants) {
    Message request{Call::fuzz_on};
    for (Mutant& find : mutants) request.parts.push_back(std::move(find.data));
    ask_for_mutants(std::move(request), mutants);
}

void LibraryMutator::ask_for_mutants(Message request, std::vector<Mutant>& mutants) {
    mutants.clear();
    Message answer = call(std::move(request)).value_or(Message{});
    const std::size_t step = can(can_describe) ? 2 : 1;
    for (std::size_t i = 0; i + step <= answer.parts.size(); i += step) {
        if (answer.parts[i].empty()) continue;
        mutants.push_back({std::move(answer.parts[i])});
        if (step == 2) mutants.back().description = as_text(answer.parts[i + 1]);
    }
    has_more_ = can(wants_finds) && !mutants.empty();
}

bool LibraryMutator::trim(Reducer& reducer) {
    constexpr int kMostSteps = 256;
    if (!can(can_trim)) return false;
    const ByteView input = reducer.best();
    std::optional<Message> answer = call({Call::start_trim, 0, {{input.begin(), input.end()}}});
    for (int step = 0; step < kMostSteps && answer && !answer->parts.empty(); ++step) {
        const bool is_taken = reducer.adopt({std::move(answer->parts.front())});
        answer = call({Call::go_on_trimming, is_taken ? 1U : 0U});
    }
    return true;
}

void LibraryMutator::finish(std::vector<Mutant>& mutants) {
    if (can(can_post_run) && runs_ != 0) call({Call::post_run, std::exchange(runs_, 0)});
    if (can(can_post_process)) change_each(Call::post_process, mutants);
    runs_ = mutants.size();
}

/// Those that the library drops, or fails on, are gone.
void LibraryMutator::change_each(Call how, std::vector<Mutant>& mutants) {
    const std::vector<Mutant> given = std::exchange(mutants, {});
    for (std::size_t next = 0; next < given.size();) {
        throw_if_interrupted();
        const std::size_t count = std::min(given.size() - next, mutator_protocol::kMostInputs);
        Message request{how};
        for (const Mutant& each : std::span(given).subspan(next, count))
            request.parts.push_back(each.data);
        Message answer = call(std::move(request)).value_or(Message{});
        const std::size_t answered = std::min(answer.parts.size(), count);
        for (std::size_t i = 0; i < answered; ++i) {
            if (!answer.parts[i].empty())
                mutants.push_back({std::move(answer.parts[i]), {}, given[next + i].description});
        }
        next += answered == 0 ? count : answered;
    }
}

bool LibraryMutator::start() {
    constexpr timeval kPatience{5, 0};
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return false;
    socket_ = Descriptor(ends[0]);
    Descriptor helpers_end(ends[1]);
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
        setsockopt(socket_.get(), SOL_SOCKET, option, &kPatience, sizeof kPatience);
    const Descriptor nowhere = open_for_writing("/dev/null", 0);
    helper_.emplace(library_.spec, "branchfuzz-mutator", "@@", nowhere.get(), helpers_end.get());
    helpers_end = {};
    const bool is_afl = library_.interface == MutatorLibrary::Interface::afl;
    const std::optional<Message> answer =
        exchange({is_afl ? Call::load_afl : Call::load_libfuzzer,
                  static_cast<std::uint32_t>(random_.below(UINT32_MAX))});
    if (answer) abilities_ = answer->number;
    return answer.has_value();
}

std::optional<mutator_protocol::Message> LibraryMutator::exchange(Message message) {
    constexpr std::size_t kLongestRefusal = 8192;
    message.largest = largest_;
    std::optional<Message> answer;
    if (mutator_protocol::send_message(socket_.get(), message))
        answer =
            mutator_protocol::receive_message(socket_.get(), std::max(largest_, kLongestRefusal));
    if (!answer || answer->call != Call::done) helper_.reset();
    if (answer && answer->call == Call::refusal && !answer->parts.empty()) {
        throw Error(
            "the mutator {} {}.\nLeave it out, or run it in an afl-fuzz that shares this "
            "campaign's -o.",
            shown(library_.spec.program()), printable(as_text(answer->parts.front())));
    }
    if (!helper_) answer.reset();
    return answer;
}

std::optional<mutator_protocol::Message> LibraryMutator::call(Message message) {
    constexpr int kMostFailuresInARow = 20;
    const Call kind = message.call;
    if (abilities_ == 0) return std::nullopt;
    if (std::optional<Message> answer =
            helper_ || start() ? exchange(std::move(message)) : std::nullopt) {
        if (kind == failing_call_) failures_in_a_row_ = 0;
        return answer;
    }
    throw_if_interrupted();
    has_more_ = false;
    failing_call_ = kind;
    const std::string path = shown(library_.spec.program());
    warn_once(fmt::format("the custom mutator of {} crashed or hung, and is started again", path));
    if (++failures_in_a_row_ == kMostFailuresInARow) {
        warn_once(fmt::format("the custom mutator of {} keeps failing, so it is left out", path));
        abilities_ = 0;
    }
    return std::nullopt;
}

}  // namespace branchfuzz
