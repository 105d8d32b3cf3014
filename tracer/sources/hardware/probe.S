/// branchfuzz-probe: the program of the self-test. self_test.cpp lists its edges, by the offsets
/// that .org fixes here.
        .intel_syntax noprefix
        .text
        .globl _start
_start:
        mov ebx, 1000
        lea rbp, [rip + function]
        .org 0x10, 0x90
again:
        test bl, 3
        .org 0x18, 0x90
        jnz next
        .org 0x20, 0x90
        call rbp
        .org 0x30, 0x90
next:
        dec ebx
        .org 0x38, 0x90
        jnz again

        mov eax, 231  // exit_group
        xor edi, edi
        syscall

        .org 0x50, 0x90
function:
        mov eax, 39  // getpid
        syscall
        ret

        .section .note.GNU-stack, "", @progbits
