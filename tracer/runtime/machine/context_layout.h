// Offsets into a Context, for assembly and generated code, which reach it through GS.
// context.h checks them against the struct.
#pragma once

#define CONTEXT_SPILL_RCX 0
#define CONTEXT_SPILL_SCRATCH 8
#define CONTEXT_SPILL_EXTRA 16
#define CONTEXT_LAST_TRANSFER 24
#define CONTEXT_LAST_UNCOVERED_TRANSFER 28
#define CONTEXT_EXIT 32
#define CONTEXT_IN_RUNTIME 36
#define CONTEXT_SIGNAL_WAITS 40
#define CONTEXT_WATCHES_STACK 44
#define CONTEXT_ENTER_RUNTIME 48
#define CONTEXT_RESUME_AT 56
#define CONTEXT_HOST_SP 64
#define CONTEXT_HOST_FS 72
#define CONTEXT_GUEST_FS 80
#define CONTEXT_XSAVE_MASK 88
#define CONTEXT_PC 96
#define CONTEXT_FLAGS 104
#define CONTEXT_REGISTERS 112
#define CONTEXT_LOOPS_LEFT 240
#define CONTEXT_DECISIONS_LEFT 244
#define CONTEXT_OPERANDS 248
#define CONTEXT_LOG_USED 264
#define CONTEXT_GUEST_GS 272
#define CONTEXT_CALL_BRIEFLY 280
#define CONTEXT_OPERATORS 288
#define CONTEXT_TICKS_LEFT 320
#define CONTEXT_XSAVE 384

// shadow.h explains these.
#define HEAP_WINDOW_TAG 0x5000
#define SHADOW_START 0x7fff8000

// What guest_syscall returns when a signal must be delivered first. No errno has this value.
#define SYSCALL_INTERRUPTED (-512)
