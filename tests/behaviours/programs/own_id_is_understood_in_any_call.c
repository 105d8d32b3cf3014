// mode: snapshot
#include <linux/capability.h>
#include <sys/syscall.h>

#include "tests/behaviours/behaviour.h"

static void* ask_about_self(void* unused) {
    enum { kOfProcess = 1 };
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, gettid()};
    struct __user_cap_data_struct data[2];
    CHECK(syscall(SYS_capget, &header, data) == 0 && header.pid == gettid());
    CHECK(syscall(SYS_ioprio_get, kOfProcess, gettid()) >= 0);
    return unused;
}

int main(void) {
    ask_about_self(NULL);
    TAKE_INPUT();
    ask_about_self(NULL);
    run_in_thread(ask_about_self);
    return 0;
}
