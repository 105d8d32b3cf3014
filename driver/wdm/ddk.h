/// The kernel's interface, as mingw-w64 declares it.
#pragma once

// wdm.h defines these two again, after intrin.h.
#define __INTRINSIC_DEFINED_InterlockedBitTestAndSet
#define __INTRINSIC_DEFINED_InterlockedBitTestAndReset

#include <ntifs.h>

extern "C" NTSYSAPI NTSTATUS NTAPI ZwQuerySystemInformation(  // NOLINT(*-identifier-naming)
    ULONG information_class, PVOID information, ULONG size, PULONG returned);
