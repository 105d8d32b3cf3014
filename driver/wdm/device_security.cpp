#include "driver/wdm/device_security.h"

#include <array>

namespace branchfuzz::driver {
namespace {

/// An ACCESS_ALLOWED_ACE that gives all access to a well-known account.
template <UCHAR Parts>
struct FullAccess {
    ACE_HEADER header{ACCESS_ALLOWED_ACE_TYPE, 0, sizeof(FullAccess)};
    ACCESS_MASK mask = GENERIC_ALL;
    UCHAR revision = SID_REVISION;
    UCHAR count = Parts;
    SID_IDENTIFIER_AUTHORITY authority = {SECURITY_NT_AUTHORITY};
    std::array<ULONG, Parts> parts;
};

struct AccessList {
    ACL header{ACL_REVISION, 0, sizeof(AccessList), 2, 0};
    FullAccess<1> system{.parts = {SECURITY_LOCAL_SYSTEM_RID}};
    FullAccess<2> administrators{.parts = {SECURITY_BUILTIN_DOMAIN_RID, DOMAIN_ALIAS_RID_ADMINS}};
};

struct Descriptor {
    SECURITY_DESCRIPTOR_RELATIVE header{
        .Revision = SECURITY_DESCRIPTOR_REVISION,
        .Control = SE_SELF_RELATIVE | SE_DACL_PRESENT | SE_DACL_PROTECTED,
        .Dacl = sizeof(SECURITY_DESCRIPTOR_RELATIVE)};
    AccessList list;
};

}  // namespace

NTSTATUS restrict_to_administrators(DEVICE_OBJECT* device) {
    HANDLE handle = nullptr;
    NTSTATUS status = ObOpenObjectByPointer(device, OBJ_KERNEL_HANDLE, nullptr, WRITE_DAC, nullptr,
                                            KernelMode, &handle);
    if (!NT_SUCCESS(status)) return status;
    Descriptor descriptor;
    status = ZwSetSecurityObject(handle, DACL_SECURITY_INFORMATION, &descriptor);
    ZwClose(handle);
    return status;
}

bool may_profile(const IRP& create) {
    return SeSinglePrivilegeCheck({SE_SYSTEM_PROFILE_PRIVILEGE, 0}, create.RequestorMode) != FALSE;
}

}  // namespace branchfuzz::driver
