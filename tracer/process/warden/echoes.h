/// What a server has made up for one connection, such as a session id, and expects back.
///
/// Under the tracer such a value is the same in every run, so an input simply holds it. The
/// untouched server makes up another. Its responses are therefore compared with the traced run's,
/// and where a message has a word of those, it gets the untouched server's word in its place.
#pragma once

#include <map>
#include <string>

#include "tracer/abi/conversation.h"

namespace branchfuzz::warden {

class Echoes {
public:
    /// From the responses that `actual` has so far.
    Echoes(const abi::Conversation& expected, const abi::Conversation& actual);
    [[nodiscard]] std::string apply(std::string_view message) const;

private:
    void compare(std::string_view expected, std::string_view actual);
    bool compare_words(std::string_view expected, std::string_view actual);
    void compare_successors(std::string_view expected, std::string_view actual);
    void compare_bytes(std::string_view expected, std::string_view actual);

    /// From the traced run's to the actual ones.
    std::map<std::string, std::string, std::less<>> echoes_;
};

}  // namespace branchfuzz::warden
