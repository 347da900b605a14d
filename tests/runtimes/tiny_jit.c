/* A target for the recorder's tests: runs generated and native code on a thread, in a child and in itself.
 *
 *   tiny_jit [crash | forever]      after the work, aborts, or says "ready" and goes on working
 *   tiny_jit forbid COMMAND...      runs a command with perf_event_open forbidden, as a container does
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static void (*generated)(long);
static volatile long sink;

static inline __attribute__((always_inline)) void inlined_step(long i) { sink = sink * 31 + i; }

__attribute__((noinline)) void native_loop(void) {
    for (long i = 0; i < 300000; i++) inlined_step(i);
}

/* Works for a set amount of CPU time, so that a busy machine still gives the same number of samples. */
__attribute__((noinline)) void *work(void *name) {
    prctl(PR_SET_NAME, name);
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        generated(1000000);
        native_loop();
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000L + now.tv_nsec - start.tv_nsec < 80000000L);
    return NULL;
}

static int forbid(char **command) {
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {4, filter};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program)) return 1;
    return execv(command[0], command);
}

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    if (!strcmp(mode, "forbid")) return forbid(arguments + 2);

    /* push rbp; mov rbp, rsp; again: dec rdi; jne again; pop rbp; ret */
    const char code[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
    void *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    generated = memcpy(memory, code, sizeof code);
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE *map = fopen(path, "w");
    fprintf(map, "%lx %zx generated_loop\n", (unsigned long)memory, sizeof code - 1);
    fclose(map);
    printf("%s\n", path);
    fflush(stdout);

    if (fork() == 0) _exit(work("child") != NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, work, "helper");
    work("leader");
    pthread_join(thread, NULL);
    wait(NULL);

    if (!strcmp(mode, "crash")) abort();
    if (!strcmp(mode, "forever")) {
        puts("ready");
        fflush(stdout);
        alarm(60);
        for (;;) {
            pthread_create(&thread, NULL, work, "helper");
            pthread_join(thread, NULL);
        }
    }
    return 0;
}
