#pragma once

#include "driver/wdm/ddk.h"

namespace branchfuzz::driver {

/// Lets only the system and administrators open the device: D:P(A;;GA;;;SY)(A;;GA;;;BA).
/// IoCreateDeviceSecure would do that, but mingw-w64 has no library for it.
NTSTATUS restrict_to_administrators(DEVICE_OBJECT* device);

/// Whether the sender of an IRP_MJ_CREATE has enabled the privilege to profile the system.
bool may_profile(const IRP& create);

}  // namespace branchfuzz::driver
