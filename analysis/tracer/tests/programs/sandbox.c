// Children that would die of a tracer: one allows itself almost no system calls, and the others use ptrace.
#include "common.h"
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

// A burst may hold the thread for a moment, since a thread can have only one tracer.
static int eventually(int request, pid_t pid) {
    for (int tries = 0; tries < 100; tries++, usleep(20000)) if (ptrace(request, pid, 0, 0) == 0) return 1;
    return 0;
}

int main(void) {
    pid_t child = fork();
    if (child == 0) {
        // Strict mode is refused under a container's filter.
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
        syscall(SYS_exit, work(1, 5000000) & 63);
    }
    printf("%x\n", status_of(child));
    fflush(stdout);

    if ((child = fork()) == 0) {
        CHECK(eventually(PTRACE_TRACEME, 0));
        raise(SIGSTOP);
        _exit(5);
    }
    CHECK(WIFSTOPPED(status_of(child)) && ptrace(PTRACE_CONT, child, 0, 0) == 0);
    printf("%x\n", status_of(child));

    if ((child = fork()) == 0) for (;;) pause();
    usleep(20000);
    int seized = eventually(PTRACE_SEIZE, child);
    kill(child, SIGKILL);
    printf("%d %x\n", seized, status_of(child));
}
