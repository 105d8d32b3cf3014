#pragma once

#include "engine/edit/reducer.h"

namespace branchfuzz {

/// Makes an input short and plain. It takes out blocks of every size from half of it to one byte,
/// also with a byte that counts them, and then sets what it can to '0', until neither helps.
void shrink_fully(Reducer& reducer);

/// Without one of its messages, a server may make up another session id. This gives the lists that
/// may have that one in place of the old.
using RenewIds = std::function<std::vector<Mutant>(const std::vector<Mutant>& messages)>;

/// The same for a list of messages: it drops those that it can, and shrinks each of the rest.
void shrink_messages(Reducer& reducer, const RenewIds& renew);

}  // namespace branchfuzz
