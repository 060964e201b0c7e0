/* Usage: usage PROGRAM... Runs it without output, and prints its seconds, its CPU seconds and its peak KiB. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

static double seconds(struct timeval time) { return time.tv_sec + time.tv_usec / 1e6; }

int main(int count, char **words) {
    struct rusage used;
    int status;
    double start = now();
    if (count < 2) return 2;
    if (!fork()) {
        if (freopen("/dev/null", "w", stdout)) execvp(words[1], words + 1);
        perror(words[1]);
        _exit(127);
    }
    if (wait3(&status, 0, &used) < 0) return 2;
    printf("%f %f %ld\n", now() - start, seconds(used.ru_utime) + seconds(used.ru_stime), used.ru_maxrss);
    return status != 0;
}
