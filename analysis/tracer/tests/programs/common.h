// Each program here prints the same text and exits with the same status on every run, unless tracing harms it.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (dprintf(1, "line %d: %s (errno %d)\n", __LINE__, #condition, errno), _exit(99)))
#define PC(context) (((ucontext_t *)(context))->uc_mcontext.gregs[REG_RIP])

// Branchy work with calls, whose result depends on every step.
__attribute__((noinline)) static uint64_t mix(uint64_t x) { return x & 1 ? x * 0x9e3779b97f4a7c15 + 1 : x >> 1 ^ x << 7; }

static inline uint64_t work(uint64_t x, long steps) {
    while (steps--) x = mix(x) + steps;
    // Keeps the compiler from dropping or moving the loop.
    __asm__ volatile("" : "+r"(x) : : "memory");
    return x;
}

static inline void handle(int number, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

static inline void tick_every(long microseconds) {
    struct itimerval timer = {{0, microseconds}, {0, microseconds}};
    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

static inline int status_of(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    return status;
}

static inline pthread_t start(void *(*body)(void *), void *argument) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline uint64_t join(pthread_t thread) {
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return (uint64_t)result;
}
