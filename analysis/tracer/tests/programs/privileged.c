// Runs a set-user-ID copy of itself, by its descriptor and after more calls than a tracer would care to watch.
#include "common.h"
#include <sys/sendfile.h>
#include <sys/stat.h>

int main(int argc, char **argv) {
    if (argc > 1) return printf("%s %s as %d\n", argv[1], getenv("NAME"), geteuid()) < 0;
    char name[4096];
    snprintf(name, sizeof name, "%s.copy", argv[0]);
    unlink(name);
    int copy = creat(name, 0700);
    CHECK(sendfile(copy, open(argv[0], O_RDONLY), NULL, 1 << 30) > 0);
    if (geteuid() != 0 || fchown(copy, 65534, -1) != 0) puts("not root"), fflush(stdout);
    CHECK(fchmod(copy, 04755) == 0 && close(copy) == 0);
    for (int by_name = 0; by_name < 2; by_name++) {
        pid_t child = fork();
        if (child == 0) {
            char *arguments[] = {name, "run", NULL}, *environment[] = {"NAME=value", NULL};
            for (int i = 0; i < 1000; i++) getppid();
            by_name ? execve(name, arguments, environment) : fexecve(open(name, O_RDONLY), arguments, environment);
            _exit(99);
        }
        CHECK(status_of(child) == 0);
    }
}
