#pragma once

#include "engine/edit/reducer.h"

namespace branchfuzz {

/// Makes an input short and plain. It takes out blocks of every size from half of it to one byte,
/// also with a byte that counts them, and then sets what it can to '0', until neither helps.
void shrink_fully(Reducer& reducer);
/// The same for a list of messages: it drops those that it can, and shrinks each of the rest.
void shrink_messages(Reducer& reducer);

}  // namespace branchfuzz
