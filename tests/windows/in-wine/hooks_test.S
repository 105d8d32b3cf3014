// The parts of hooks_test.cpp that no compiler would write.

    .intel_syntax noprefix
    .text

// The layout of `State`.
    .set FLAGS, 15 * 8
    .set VECTORS, 16 * 8

#define INTEGERS rax, rcx, rdx, rbx, rbp, rsi, rdi, r8, r9, r10, r11, r12, r13, r14, r15
#define ALL_VECTORS 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15

// Moves all registers from or to the State at `state`, and changes no flag.
.macro LOAD state
    .irp n, ALL_VECTORS
    movups xmm\n, [rip + \state + VECTORS + \n * 16]
    .endr
    .set at, 0
    .irp register, INTEGERS
    mov \register, [rip + \state + at]
    .set at, at + 8
    .endr
    push [rip + \state + FLAGS]
    popfq
.endm

.macro STORE state
    pushfq
    pop [rip + \state + FLAGS]
    .irp n, ALL_VECTORS
    movups [rip + \state + VECTORS + \n * 16], xmm\n
    .endr
    .set at, 0
    .irp register, INTEGERS
    mov [rip + \state + at], \register
    .set at, at + 8
    .endr
.endm

// void call_hook(void (*hook)(), size_t misalignment): from state_before to state_after.
    .globl call_hook
call_hook:
    STORE state_of_caller
    mov [rip + stack_of_caller], rsp
    sub rsp, rdx
    push rcx
    LOAD state_before
    call [rsp]
    STORE state_after
    pop [rip + word_above_hook]
    mov rsp, [rip + stack_of_caller]
    LOAD state_of_caller
    ret

// Goes on to observe(stack, frame, rsp, flags), after doing all that the ABI allows.
    .globl branchfuzz_on_enter, branchfuzz_on_leave
    .seh_proc branchfuzz_on_enter
branchfuzz_on_enter:
branchfuzz_on_leave:
    sub rsp, 40
    .seh_stackalloc 40
    .seh_endprologue
    lea r8, [rsp + 40]
    pushfq
    pop r9
    call observe
    add rsp, 40
    .irp register, rax, rcx, rdx, r8, r9, r10, r11
    mov \register, -1
    .endr
    .irp n, 0, 1, 2, 3, 4, 5
    pcmpeqb xmm\n, xmm\n
    .endr
    .irp slot, 1, 2, 3, 4
    mov [rsp + \slot * 8], rax
    .endr
    push [rip + flags_of_callback]
    popfq
    ret
    .seh_endproc

// Functions that call _penter at each place where a compiler may.

.macro FUNCTION name
    .globl \name
    .seh_proc \name
\name:
.endm

FUNCTION hook_before_prologue
    call _penter
    push rbx
    .seh_pushreg rbx
    .seh_endprologue
    pop rbx
    ret
    .seh_endproc

FUNCTION hook_in_prologue
    push rbx
    .seh_pushreg rbx
    call _penter
    sub rsp, 48
    .seh_stackalloc 48
    .seh_endprologue
    add rsp, 48
    pop rbx
    ret
    .seh_endproc

FUNCTION hook_after_large_prologue
    push rsi
    .seh_pushreg rsi
    sub rsp, 1008
    .seh_stackalloc 1008
    mov [rsp + 64], rbx
    .seh_savereg rbx, 64
    movaps [rsp + 32], xmm6
    .seh_savexmm xmm6, 32
    .seh_endprologue
    call _penter
    add rsp, 1008
    pop rsi
    ret
    .seh_endproc

FUNCTION hook_after_realigning
    push rbp
    .seh_pushreg rbp
    sub rsp, 96
    .seh_stackalloc 96
    lea rbp, [rsp + 32]
    .seh_setframe rbp, 32
    .seh_endprologue
    sub rsp, 200
    and rsp, -64
    call _penter
    lea rsp, [rbp + 64]
    pop rbp
    ret
    .seh_endproc

    .lcomm state_of_caller, 512
    .lcomm stack_of_caller, 8
