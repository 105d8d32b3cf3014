#include "tracer/runtime/kernel/threads/thread.h"

#include <cpuid.h>
#include <immintrin.h>

#include <memory>

namespace branchfuzz::runtime {
namespace {

bool ask_for_protection_keys() {
    std::array<unsigned, 4> leaf{};
    __cpuid_count(7, 0, leaf[0], leaf[1], leaf[2], leaf[3]);
    return (leaf[2] & bit_OSPKE) != 0;
}

const bool kHasProtectionKeys = ask_for_protection_keys();

}  // namespace

SpareRegisters SpareRegisters::read() {
    SpareRegisters now;
    if (kHasProtectionKeys) asm volatile("rdpkru" : "=a"(now.protection_keys) : "c"(0) : "rdx");
    asm volatile("mov %%ds, %0; mov %%es, %1" : "=r"(now.ds), "=r"(now.es));
    return now;
}

void SpareRegisters::write() const {
    const SpareRegisters now = read();
    if (kHasProtectionKeys && now.protection_keys != protection_keys)
        asm volatile("wrpkru" : : "a"(protection_keys), "c"(0), "d"(0) : "memory");
    if (now.ds != ds || now.es != es)
        asm volatile("mov %0, %%ds; mov %1, %%es" : : "r"(ds), "r"(es));
}

Thread& Thread::current() {
    return *reinterpret_cast<Thread*>(_readgsbase_u64());
}

void Thread::reset() {
    std::construct_at(this);
    enter_runtime = runtime::enter_runtime;
    call_briefly = runtime::call_briefly;
    host_fs = _readfsbase_u64();
    xsave_mask = _xgetbv(0) & VectorState::kComponents;
    in_runtime = 1;
    loops_left = loops_granted = decisions_left = UINT32_MAX;
    spare = SpareRegisters::read();
    has_jumped = true;
    vectors.reset();
}

}  // namespace branchfuzz::runtime
