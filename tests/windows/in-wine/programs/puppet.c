// Does what the first word of its input says. The input is the file of its first argument, or else
// standard input.
#undef NDEBUG
#define __USE_MINGW_ANSI_STDIO 0
#include <assert.h>
#include <process.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define SEEN __attribute__((noinline))

static char input[256];
static int* volatile nowhere;
static volatile int zero;
static volatile int total;
static volatile LONG turn;
static jmp_buf landing;

static int says(const char* word) {
    return strncmp(input, word, strlen(word)) == 0;
}

SEEN static void write_nowhere(void) {
    *nowhere = 1;
}

SEEN static int recurse(int depth) {
    volatile char room[2000];
    room[0] = (char)depth;
    return zero ? 0 : recurse(depth + 1) + room[0];
}

SEEN static void smash(void) {
    *((char* volatile*)__builtin_dwarf_cfa() - 1) = (char*)0x41414140;
}

SEEN static void jump_out(int depth) {
    if (depth > 0) jump_out(depth - 1);
    if (!zero) longjmp(landing, 1);
    ++total;
}

SEEN static int compare(const void* left, const void* right) {
    return *(const char*)left - *(const char*)right;
}

/// Branches of every kind, with calls out and back in.
SEEN static void work(void) {
    qsort(input, strlen(input), 1, compare);
    for (const char* letter = input; *letter != '\0'; ++letter) {
        switch (*letter % 8) {
            case 0: total += 3; break;
            case 1: total ^= 5; break;
            case 2: total *= 7; break;
            case 3: total -= 11; break;
            case 4: total |= 13; break;
            case 5: total <<= 1; break;
            default: break;
        }
    }
    if (setjmp(landing) == 0) jump_out(2);
}

SEEN static void count(long times) {
    for (long i = 0; i < times; ++i) total += i % 3 == 0 ? compare(input, input + 1) : 1;
}

SEEN static unsigned __stdcall take_turns(void* own) {
    for (int i = 0; i < 2; ++i) {
        while (turn != (own != NULL)) continue;
        count(10);
        turn = own == NULL;
    }
    return 0;
}

static LONG CALLBACK mend(EXCEPTION_POINTERS* fault) {
    if (fault->ExceptionRecord->ExceptionCode != EXCEPTION_ACCESS_VIOLATION) return 0;
    VirtualAlloc(nowhere, 1, MEM_COMMIT, PAGE_READWRITE);
    return EXCEPTION_CONTINUE_EXECUTION;
}

/// With what a handler has left on the stack still there.
SEEN static void exit_from_deep(void) {
    volatile char room[16000];
    room[0] = 0;
    exit(room[0]);
}

static void exit_quietly(int signal) {
    _Exit(signal - SIGSEGV);
}

static void misbehave(void) {
    if (says("null")) write_nowhere();
    if (says("divide")) total = total / zero;
    if (says("trap")) __builtin_trap();
    if (says("abort")) abort();
    assert(!says("assert"));
    if (says("fastfail")) __asm__ volatile("int $0x29" : : "c"(7));
    if (says("raise")) RaiseException(0xe0001234, 0, 0, NULL);
    if (says("recurse")) total = recurse(0);
    if (says("smash")) smash();
    if (says("wild")) ((void (*)(void))input)();
    if (says("library")) total = (int)strlen((char*)nowhere);
    if (says("handler")) {
        signal(SIGSEGV, exit_quietly);
        write_nowhere();
    }
    while (says("hang")) Sleep(1);
}

static void behave(char** arguments) {
    if (says("work")) work();
    if (says("count")) count(strtol(input + 5, NULL, 10));
    if (says("mend")) {
        AddVectoredExceptionHandler(1, mend);
        nowhere = VirtualAlloc(NULL, 1, MEM_RESERVE, PAGE_NOACCESS);
        write_nowhere();
        exit_from_deep();
    }
    if (says("threads")) {
        HANDLE other = (HANDLE)_beginthreadex(NULL, 0, take_turns, input, 0, NULL);
        take_turns(NULL);
        WaitForSingleObject(other, INFINITE);
    }
    if (says("plugin")) {
        HMODULE plugin = LoadLibraryA("harness.dll");
        void* start = (void*)GetProcAddress(plugin, "LLVMFuzzerInitialize");
        ((int (*)(int*, char***))start)((int[]){0}, &arguments);
        FreeLibrary(plugin);
    }
    if (says("protect")) {
        DWORD before = 0;
        VirtualProtect((void*)count, 1, PAGE_EXECUTE_READWRITE, &before);
        Sleep(0);
        count(before == PAGE_EXECUTE_READ ? 10 : 0);
    }
    if (says("child")) _spawnl(_P_WAIT, arguments[0], "puppet", "-", "null", NULL);
    if (says("litter") && !CreateDirectoryA("litter", NULL)) exit(1);
    if (says("echo")) {
        for (char** word = arguments + 2; *word != NULL; ++word) printf("[%s]", *word);
        fprintf(stderr, "%s", getenv("GREETING"));
    }
}

int main(int count, char** arguments) {
    if (count == 3 && strcmp(arguments[1], "-") == 0) {
        strncpy(input, arguments[2], sizeof input - 1);
    } else {
        FILE* file = count > 1 ? fopen(arguments[1], "rb") : stdin;
        if (file == NULL || fread(input, 1, sizeof input - 1, file) == 0) return 9;
        fclose(file);
    }
    misbehave();
    behave(arguments);
    return says("exit") ? 3 : 0;
}
