// Threads that come and go, contend for a lock, and outlive the main thread.
#include "common.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t total;
static __thread uint64_t mine;

static void *add(void *seed) {
    for (int i = 0; i < 50; i++) {
        mine += work((uint64_t)seed + i, 2000);
        pthread_mutex_lock(&lock);
        total += mine;
        pthread_mutex_unlock(&lock);
    }
    return (void *)mine;
}

static void *last(void *main_thread) {
    join((pthread_t)main_thread);
    printf("%lx\n", work(total, 500000));
    exit(3);
}

int main(void) {
    for (long round = 0; round < 8; round++) {
        pthread_t threads[6];
        for (long i = 0; i < 6; i++) threads[i] = start(add, (void *)(round * 6 + i));
        for (int i = 0; i < 6; i++) printf("%lx\n", join(threads[i]));
    }
    start(last, (void *)pthread_self());
    pthread_exit(NULL);
}
