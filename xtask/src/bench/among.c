/* A layer that times a tracer within a program which calls from one thread. The tracer, two reads of the cycle
   counter and nothing at all take turns between two timers. At exit the file "added" gets the nanoseconds that the
   counter, the rest of the tracer and its pauses add to a call. */
#define CL_TARGET_OPENCL_VERSION 300
#include "clocks.h"
#include "every_command.h"
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <x86intrin.h>

enum { NOTHING, COUNTER, TRACER, CASES };
/* A turn is a prime number of calls, so that it does not keep step with a program's loops. */
enum { TURN = 997 };
/* A call of over 10 µs has paused. In one of over 1 ms the thread lost its core, whatever the case. */
static const double PAUSE_NS = 1e4, LOST_NS = 1e6;

static command driver[SLOTS], *tables[CASES];
static struct { double ns, calls; } brief[CASES][SLOTS], paused[CASES];
static uint64_t calls, in_driver;
static volatile uint64_t counted;
static double ns_per_tick;

static uint64_t fenced_ticks(void) {
    _mm_lfence();
    uint64_t read = ticks();
    _mm_lfence();
    return read;
}

static void note(int turn, int slot, uint64_t elapsed) {
    double ns = elapsed * ns_per_tick;
    if (ns < PAUSE_NS) brief[turn][slot].ns += ns, brief[turn][slot].calls++;
    else if (ns < LOST_NS) paused[turn].ns += ns;
    paused[turn].calls++, calls++;
}

#define DEFINE(number) \
    static word inner_##number(PARAMETERS) { \
        uint64_t start = fenced_ticks(); \
        word result = driver[number - 100](ARGUMENTS); \
        in_driver += fenced_ticks() - start; \
        return result; \
    } \
    static word counter_##number(PARAMETERS) { \
        uint64_t start = ticks(); \
        word result = tables[NOTHING][number - 100](ARGUMENTS); \
        counted = ticks() - start; \
        return result; \
    } \
    static word outer_##number(PARAMETERS) { \
        int turn = calls / TURN % CASES; \
        in_driver = 0; \
        uint64_t start = fenced_ticks(); \
        word result = tables[turn][number - 100](ARGUMENTS); \
        note(turn, number - 100, fenced_ticks() - start - in_driver); \
        return result; \
    }
ALL(DEFINE)

#define INNER(number) inner_##number,
#define COUNTING(number) counter_##number,
#define OUTER(number) outer_##number,
static command inner[] = {ALL(INNER)}, counting[] = {ALL(COUNTING)}, outer[] = {ALL(OUTER)};

cl_int clInitLayer(cl_uint entries, command *target, cl_uint *entries_ret, command **table_ret) {
    *entries_ret = entries < SLOTS ? entries : SLOTS, *table_ret = outer;
    memcpy(driver, target, *entries_ret * sizeof(command));
    tables[NOTHING] = inner, tables[COUNTER] = counting;

    void *tracer = dlopen(getenv("AMONG_TRACER"), RTLD_NOW);
    __typeof__(clInitLayer) *start_tracer = tracer ? dlsym(tracer, "clInitLayer") : NULL;
    if (!start_tracer || start_tracer(*entries_ret, inner, &entries, &tables[TRACER])) abort();

    /* The tracer's first call starts its file, which is no part of a call's cost. It is long enough to time the counter. */
    double start_ns = now(CLOCK_MONOTONIC);
    uint64_t start = fenced_ticks();
    char name[1024];
    ((cl_icd_dispatch *)tables[TRACER])->clGetPlatformInfo(NULL, CL_PLATFORM_NAME, sizeof name, name, NULL);
    ns_per_tick = (now(CLOCK_MONOTONIC) - start_ns) / (fenced_ticks() - start);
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
