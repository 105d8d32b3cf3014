/// The user's list of the targets that they have recorded on this machine, in XDG_STATE_HOME.
///
/// Whoever unpacks an archive owns its files, so ownership cannot tell a stranger's campaign from
/// the user's own. The list holds each record's whole text, and so needs no secret that a target
/// could read.
#pragma once

#include "engine/store/campaign_record.h"

namespace branchfuzz {

/// Adds the record, and its target alone, as a crash record has that. If the list cannot be
/// written, they will count as a stranger's.
void remember_as_own(const CampaignRecord& record);

/// Whether the list has the record. If `moved_to` is given, that must also be the very folder that
/// its instance was, and no copy.
bool is_remembered_as_own(const CampaignRecord& record, const fs::path& moved_to = {});

}  // namespace branchfuzz
