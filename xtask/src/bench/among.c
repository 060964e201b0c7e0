/* A layer that times a tracer within a program which calls from one thread. The tracer, two reads of the cycle
   counter and nothing at all take turns between two timers. At exit the file "added" gets the nanoseconds that the
   counter, the rest of the tracer and its pauses add to a call. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <x86intrin.h>

enum { NOTHING, COUNTER, TRACER, CASES };
/* A turn is a prime number of calls, so that it does not keep step with a program's loops. */
enum { SLOTS = 150, TURN = 997 };
/* A call of over 10 µs has paused. In one of over 1 ms the thread lost its core, whatever the case. */
static const double PAUSE_NS = 1e4, LOST_NS = 1e6;

/* Every command takes at most 14 words, and ignores those after its own. */
typedef uintptr_t word;
#define PARAMETERS \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n
typedef word (*command)(PARAMETERS);

static command driver[SLOTS], *tables[CASES];
static struct { double ns, calls; } brief[CASES][SLOTS], paused[CASES];
static uint64_t calls, in_driver;
static volatile uint64_t counted;
static double ns_per_tick;

static uint64_t ticks(void) {
    _mm_lfence();
    uint64_t now = __rdtsc();
    _mm_lfence();
    return now;
}

static void note(int turn, int slot, uint64_t elapsed) {
    double ns = elapsed * ns_per_tick;
    if (ns < PAUSE_NS) brief[turn][slot].ns += ns, brief[turn][slot].calls++;
    else if (ns < LOST_NS) paused[turn].ns += ns;
    paused[turn].calls++, calls++;
}

/* The numbers are 100 more than the slots, since one that began with 0 would be octal. */
#define TEN(each, tens) \
    each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) \
    each(tens##5) each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define ALL(each) \
    TEN(each, 10) TEN(each, 11) TEN(each, 12) TEN(each, 13) TEN(each, 14) TEN(each, 15) TEN(each, 16) TEN(each, 17) \
    TEN(each, 18) TEN(each, 19) TEN(each, 20) TEN(each, 21) TEN(each, 22) TEN(each, 23) TEN(each, 24)

#define DEFINE(number) \
    static word inner_##number(PARAMETERS) { \
        uint64_t start = ticks(); \
        word result = driver[number - 100](ARGUMENTS); \
        in_driver += ticks() - start; \
        return result; \
    } \
    static word counter_##number(PARAMETERS) { \
        uint64_t start = __rdtsc(); \
        word result = tables[NOTHING][number - 100](ARGUMENTS); \
        counted = __rdtsc() - start; \
        return result; \
    } \
    static word outer_##number(PARAMETERS) { \
        int turn = calls / TURN % CASES; \
        in_driver = 0; \
        uint64_t start = ticks(); \
        word result = tables[turn][number - 100](ARGUMENTS); \
        note(turn, number - 100, ticks() - start - in_driver); \
        return result; \
    }
ALL(DEFINE)

#define INNER(number) inner_##number,
#define COUNTING(number) counter_##number,
#define OUTER(number) outer_##number,
static command inner[] = {ALL(INNER)}, counting[] = {ALL(COUNTING)}, outer[] = {ALL(OUTER)};

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_ret) {
    if (value) *(cl_uint *)value = 100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, command *target, cl_uint *entries_ret, command **table_ret) {
    *entries_ret = entries < SLOTS ? entries : SLOTS, *table_ret = outer;
    memcpy(driver, target, *entries_ret * sizeof(command));
    tables[NOTHING] = inner, tables[COUNTER] = counting;

    void *tracer = dlopen(getenv("AMONG_TRACER"), RTLD_NOW);
    __typeof__(clInitLayer) *start_tracer = tracer ? dlsym(tracer, "clInitLayer") : NULL;
    if (!start_tracer || start_tracer(*entries_ret, inner, &entries, &tables[TRACER])) abort();

    /* The tracer's first call starts its file, which is no part of a call's cost. It is long enough to time the counter. */
    double start_ns = now();
    uint64_t start = ticks();
    char name[1024];
    ((cl_icd_dispatch *)tables[TRACER])->clGetPlatformInfo(NULL, CL_PLATFORM_NAME, sizeof name, name, NULL);
    ns_per_tick = (now() - start_ns) / (ticks() - start);
    /* No case always meets a program's first calls. */
    calls = (start >> 8) % CASES * TURN;
    return CL_SUCCESS;
}

/* How much longer a brief call is in one case than in another, with the commands weighted alike in both. */
static double excess(int longer, int shorter) {
    double sum = 0, weights = 0;
    for (int slot = 0; slot < SLOTS; slot++) {
        double weight = brief[longer][slot].calls;
        if (!weight || !brief[shorter][slot].calls) continue;
        sum += brief[longer][slot].ns - weight * brief[shorter][slot].ns / brief[shorter][slot].calls;
        weights += weight;
    }
    return sum / weights;
}

static double pauses(int turn) { return paused[turn].ns / paused[turn].calls; }

__attribute__((destructor)) static void report(void) {
    FILE *file = fopen("added", "w");
    if (!file) abort();
    fprintf(file, "%f %f %f\n", excess(COUNTER, NOTHING), excess(TRACER, COUNTER), pauses(TRACER) - pauses(NOTHING));
    fclose(file);
}
