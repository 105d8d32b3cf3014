#include "tracer/runtime/main/native/door.h"

#include <sys/mman.h>

#include "tracer/serve/refuse.h"

namespace branchfuzz::runtime {
namespace {

void knock(Address address) {
    reinterpret_cast<void (*)()>(address)();
}

}  // namespace

void open_door(abi::Channel& channel, AddressSpace& space, Cpu::SignalHandler handler) {
    const Range page = Range::of_pages(abi::door::kStart, abi::door::kSize);
    long result = sys(SYS_mmap, page.start, page.size(), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (!abi::failed(result)) {
        auto* const code = reinterpret_cast<std::uint8_t*>(page.start);
        const Address target = abi::to_word(handler);
        std::memcpy(code, +door_template, abi::door::kSize);
        std::memcpy(code + (abi::to_word(+door_handler) - abi::to_word(+door_template)), &target,
                    sizeof target);
        result = sys(SYS_mprotect, page.start, page.size(), PROT_READ | PROT_EXEC);
    }
    if (abi::failed(result)) {
        serve::refuse(channel, {"the runtime cannot map a page of its own code: ",
                                serve::error_text(result), ".\nUse --mode fork."});
    }
    space.take_back(page);
}

void say(abi::door::Word word, std::uint64_t value) {
    for (unsigned position = 0; position < abi::door::kDigits; ++position, value >>= 8) {
        const auto digit = static_cast<std::uint8_t>(value);
        if (digit != 0 || position == 0) knock(abi::door::address_of_digit(position, digit));
    }
    knock(abi::door::address_of(word));
}

}  // namespace branchfuzz::runtime
