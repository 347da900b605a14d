// More threads at once than the tracer can sleep on, and then a few that inherit the lanes.
#include "common.h"

enum { THREADS = 200 };
static pthread_barrier_t all;

static void *take_part(void *seed) {
    pthread_barrier_wait(&all);
    uint64_t result = work((uint64_t)seed, 5000);
    pthread_barrier_wait(&all);
    return (void *)result;
}

int main(void) {
    for (int count = THREADS; count > 10; count /= 5) {
        pthread_t threads[THREADS];
        pthread_barrier_init(&all, NULL, count);
        for (long i = 0; i < count; i++) threads[i] = start(take_part, (void *)i);
        for (int i = 0; i < count; i++) printf("%lx\n", join(threads[i]));
    }
}
