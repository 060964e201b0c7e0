/* A signal arrives whenever the tracer appends a block, and its handler forks. The child returns into the tracer only
   once its parent has filled the slot with other records. */
#include <sys/uio.h>

static volatile sig_atomic_t is_armed, child = -1;
static int gate[2];

ssize_t pwritev(int file, const struct iovec *parts, int count, off_t offset) {
    if (is_armed) is_armed = 0, raise(SIGUSR1);
    return syscall(SYS_pwritev, file, parts, count, offset, 0);
}

static void fork_and_linger(int signal) {
    char byte;
    if (!(child = fork()) && read(gate[0], &byte, 1) != 1) _exit(1);
}

SCENARIO(forks) {
    int status, children = 0;
    open_kernel();
    CHECK(!pipe(gate));
    signal(SIGUSR1, fork_and_linger);
    is_armed = 1;
    /* Enough to move to a large slot. */
    for (long number = 0, since_fork = 0; number < 200000 || child > 0; number++) {
        if (number < 200000) numbered_calls(number, 1);
        if (!child) _exit(0);
        if (child > 0 && ++since_fork == 8000) {
            CHECK(write(gate[1], "", 1) == 1 && wait(&status) > 0 && status == 0);
            child = -1, since_fork = 0, children++, is_armed = number < 190000;
        }
    }
    is_armed = 0;
    printf("%d", children);
}
