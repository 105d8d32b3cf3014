#include "tracer/serve/exec_runtime.h"

#include "tracer/serve/file.h"

namespace branchfuzz::serve {

char** RuntimeEnvironment::build(int channel_id, abi::Role role, const char* program,
                                 const char* name, const char* const* environment) {
    count_ = 0;
    text_.assign({});
    const char role_letter = static_cast<char>(role);
    bool fits =
        add(Digits(channel_id).view()) && add({&role_letter, 1}) && add(program) && add(name);
    for (; environment != nullptr && *environment != nullptr; ++environment) {
        fits = fits && add(*environment);
    }
    entries_[count_] = nullptr;
    return fits ? entries_.data() : nullptr;
}

bool RuntimeEnvironment::add(std::string_view entry) {
    if (count_ + 1 == entries_.size()) return false;
    entries_[count_++] = const_cast<char*>(text_.view().end());
    return text_.append({&abi::kHiddenPrefix, 1}) && text_.append(entry) && text_.append({"\0", 1});
}

}  // namespace branchfuzz::serve
