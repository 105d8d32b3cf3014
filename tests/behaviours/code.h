// For the behaviours that make code, or look at how it faults.
#pragma once

#include <elf.h>
#include <setjmp.h>
#include <ucontext.h>

#include "tests/behaviours/behaviour.h"

enum {
    kPage = 4096,
    kReadWrite = PROT_READ | PROT_WRITE,
    kReadExecute = PROT_READ | PROT_EXEC,
    kAnyAccess = kReadWrite | PROT_EXEC,
};

/// Assembles position-independent code as data, from `name` up to `name_end`.
#define TEMPLATE(name, text)                          \
    extern const unsigned char(name)[], name##_end[]; \
    __asm__(".pushsection .rodata\n" #name ":\n" text "\n" #name "_end:\n.popsection")
#define COPY_TEMPLATE(to, name) memcpy(to, name, (uintptr_t)name##_end - (uintptr_t)(name))

static inline unsigned char* map_pages(size_t count, int protection) {
    void* pages = mmap(NULL, count * kPage, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(pages != MAP_FAILED);
    return pages;
}

static inline void protect_page(unsigned char* page, int protection) {
    CHECK(mprotect(page, kPage, protection) == 0);
}

/// Makes an ELF image with `first_pages` of headers and data. Returns its one page of code.
static inline unsigned char* lay_out_image(size_t first_pages) {
    unsigned char* image = map_pages(first_pages + 1, kReadWrite);
    const size_t offset = first_pages * kPage;
    const struct {
        Elf64_Ehdr file;
        Elf64_Phdr segments[2];
    } headers = {{.e_ident = ELFMAG "\2\1\1", .e_phoff = sizeof(Elf64_Ehdr), .e_phnum = 2},
                 {{.p_type = PT_LOAD, .p_flags = PF_R, .p_memsz = offset},
                  {.p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_vaddr = offset, .p_memsz = 64}}};
    memcpy(image, &headers, sizeof headers);
    CHECK(mprotect(image, offset, PROT_READ) == 0);
    return image + offset;
}

/// Writes a function of six bytes that returns `value`, which starts at the second.
static inline void write_function(unsigned char* code, int value) {
    code[0] = 0xb8;  // mov $value, %eax
    memcpy(code + 1, &value, sizeof value);
    code[5] = 0xc3;  // ret
}

static inline int call_with(const unsigned char* code, long argument) {
    __asm__ volatile("" : : : "memory");
    return ((int (*)(long))code)(argument);
}

static inline int call(const unsigned char* code) {
    return call_with(code, 0);
}

struct Fault {
    int signal;
    int code;
    const unsigned char* address;
    const unsigned char* pc;
    uintptr_t sp;
    uintptr_t rdx;
};

static struct Fault last_fault;
static sigjmp_buf after_fault;

static inline void note_fault(int signal, siginfo_t* info, void* context) {
    const greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
    last_fault = (struct Fault){signal,
                                info->si_code,
                                info->si_addr,
                                (unsigned char*)registers[REG_RIP],
                                registers[REG_RSP],
                                registers[REG_RDX]};
    siglongjmp(after_fault, 1);
}

/// How a call of `code` faults; signal 0 if it returns.
static inline struct Fault fault_of(const unsigned char* code, long argument) {
    handle(SIGSEGV, note_fault, 0);
    handle(SIGILL, note_fault, 0);
    last_fault.signal = 0;
    if (sigsetjmp(after_fault, 1) == 0) call_with(code, argument);
    return last_fault;
}
