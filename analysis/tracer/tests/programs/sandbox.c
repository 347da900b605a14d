// Children that would die of a tracer: one allows itself almost no system calls, and the others use ptrace.
#include "common.h"
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>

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
        CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0);
        raise(SIGSTOP);
        _exit(5);
    }
    CHECK(WIFSTOPPED(status_of(child)) && ptrace(PTRACE_CONT, child, 0, 0) == 0);
    printf("%x\n", status_of(child));

    if ((child = fork()) == 0) for (;;) pause();
    usleep(20000);
    CHECK(ptrace(PTRACE_SEIZE, child, 0, 0) == 0);
    kill(child, SIGKILL);
    printf("%x\n", status_of(child));
}
