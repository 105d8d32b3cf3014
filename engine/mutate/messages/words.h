/// The words that a server says, and that a client may have to send back.
#pragma once

#include <set>

#include "engine/edit/mutant.h"
#include "tracer/model/conversation.h"

namespace branchfuzz {

/// The runs of letters and digits; and where signs of UUIDs or base 64 join some, those too.
std::vector<Stretch> words_in_message(ByteView bytes);

/// Those near the starts of the responses, up to a few hundred, in order of their bytes.
std::vector<Bytes> words_in_responses(const Conversation& conversation);

/// Puts `word` in the place of `old`, once in each message that has it.
void replace_everywhere(std::span<Mutant> messages, std::string_view old, ByteView word);

/// The lists in which a word that looks made up is replaced by one of `words` that is as long and
/// looks so too. An id from another session, as a capture has, thus becomes this one's.
std::vector<Mutant> with_ids_echoed(const std::vector<Mutant>& messages,
                                    std::span<const Bytes> words);

}  // namespace branchfuzz
