/// The code of the self-test: the program branchfuzz-probe, and the harness branchfuzz-probe.so.
/// self_test.cpp lists its edges, by the offsets that .org fixes here.
        .intel_syntax noprefix
        .text
        .globl LLVMFuzzerTestOneInput
LLVMFuzzerTestOneInput:
work:
        mov edx, 200
        lea r8, [rip + function]
        .org 0x10, 0x90
again:
        test dl, 3
        .org 0x18, 0x90
        jnz next
        .org 0x20, 0x90
        call r8
        .org 0x30, 0x90
next:
        dec edx
        .org 0x38, 0x90
        jnz again
        xor eax, eax
        ret

        .org 0x50, 0x90
function:
        mov eax, 39  // getpid
        syscall
        ret

        .globl _start
_start:
        xor eax, eax  // read, before which a snapshot is taken
        xor edi, edi
        mov rsi, rsp
        mov edx, 1
        syscall
        call work
        mov eax, 231  // exit_group
        xor edi, edi
        syscall

        .section .note.GNU-stack, "", @progbits
