#include <time.h>

static inline double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

/* The clock that the tracer reads. */
static inline unsigned long long ticks(void) {
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return now(CLOCK_MONOTONIC);
#endif
}
