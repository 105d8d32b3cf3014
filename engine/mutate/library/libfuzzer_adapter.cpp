#include <dlfcn.h>

#include "engine/mutate/library/adapters.h"
#include "engine/mutate/library/libfuzzer.h"
#include "engine/mutate/random.h"

namespace branchfuzz::mutator_protocol {
namespace {

class LibFuzzerLibrary {
public:
    explicit LibFuzzerLibrary(void* library)
        : mutate_(reinterpret_cast<Mutate*>(dlsym(library, "LLVMFuzzerCustomMutator"))),
          cross_over_(reinterpret_cast<CrossOver*>(dlsym(library, "LLVMFuzzerCustomCrossOver"))) {}

    Message operator()(Message& call) {
        Message answer;
        if (call.call == Call::load_libfuzzer) {
            random_ = Random(call.number);
            LibFuzzer::instance(call.number);
            answer.number = mutate_ != nullptr ? can_fuzz : can_fuzz | can_only_cross;
        } else if (call.call == Call::fuzz) {
            buffer_.resize(call.largest);
            LibFuzzer::instance(0).run([&] {
                while (answer.parts.size() < call.number)
                    answer.parts.push_back(make_one(call.parts.front(), random_.pick(call.parts)));
            });
        }
        return answer;
    }

private:
    using Mutate = std::size_t(std::uint8_t*, std::size_t, std::size_t, unsigned);
    using CrossOver = std::size_t(const std::uint8_t*, std::size_t, const std::uint8_t*,
                                  std::size_t, std::uint8_t*, std::size_t, unsigned);

    Bytes make_one(const Bytes& parent, const Bytes& donor) {
        const auto seed = static_cast<unsigned>(random_.below(UINT32_MAX));
        std::size_t size = std::min(parent.size(), buffer_.size());
        std::copy_n(parent.begin(), size, buffer_.begin());
        if (cross_over_ != nullptr && (mutate_ == nullptr || random_.one_in(8))) {
            size = cross_over_(parent.data(), size, donor.data(), donor.size(), buffer_.data(),
                               buffer_.size(), seed);
        } else if (mutate_ != nullptr) {
            size = mutate_(buffer_.data(), size, buffer_.size(), seed);
        }
        return {buffer_.data(), buffer_.data() + std::min(size, buffer_.size())};
    }

    Mutate* mutate_;
    CrossOver* cross_over_;
    Random random_{0};
    Bytes buffer_;
};

}  // namespace

Adapter adapt_libfuzzer(void* library, char* path) {
    if (auto* initialize =
            reinterpret_cast<int (*)(int*, char***)>(dlsym(library, "LLVMFuzzerInitialize"))) {
        static std::array<char*, 2> arguments{path, nullptr};
        static char** pointer = arguments.data();
        static int count = 1;
        initialize(&count, &pointer);
    }
    return LibFuzzerLibrary(library);
}

}  // namespace branchfuzz::mutator_protocol
