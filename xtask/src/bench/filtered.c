/* Usage: filtered TRACER [NAME CALLBACK]... Lays the tracer over a driver that does nothing, and prints the nanoseconds
   that it adds to each of those commands that has a slot in the dispatch table. All arguments are zero, but for a
   function in the place CALLBACK, if that is not negative. */
#define CL_TARGET_OPENCL_VERSION 300
#include "clocks.h"
#include "every_command.h"
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { LOOPS = 20, CALLS = 20000 };

static word nothing(PARAMETERS) { return 0; }

static word look_up(PARAMETERS) { return (word)nothing; }

static __attribute__((noinline)) double time_call(command volatile called, word *x) {
    double start = now(CLOCK_MONOTONIC);
    for (int call = 0; call < CALLS; call++)
        called(x[0], x[1], x[2], x[3], x[4], x[5], x[6], x[7], x[8], x[9], x[10], x[11], x[12], x[13]);
    return (now(CLOCK_MONOTONIC) - start) / CALLS;
}

static double added(command entry, int callback) {
    word arguments[14] = {0};
    if (callback >= 0) arguments[callback] = (word)nothing;
    double traced = 1e9, untraced = 1e9;
    for (int loop = 0; loop < LOOPS; loop++) {
        double with = time_call(entry, arguments), without = time_call(nothing, arguments);
        if (with < traced) traced = with;
        if (without < untraced) untraced = without;
    }
    return traced - untraced;
}

int main(int words, char **arguments) {
    enum { LOOK_UP = offsetof(cl_icd_dispatch, clGetExtensionFunctionAddress) / sizeof(command) };
    void *tracer = dlopen(arguments[1], RTLD_NOW);
    int32_t (*init)(uint32_t, command *, uint32_t *, command **) = tracer ? dlsym(tracer, "clInitLayer") : NULL;
    command driver[SLOTS], *layer;
    uint32_t slots;
    for (int slot = 0; slot < SLOTS; slot++) driver[slot] = slot == LOOK_UP ? look_up : nothing;
    if (!init || init(SLOTS, driver, &slots, &layer)) return fprintf(stderr, "cannot load %s\n", arguments[1]), 1;

    command (*find)(const char *) = (command(*)(const char *))layer[LOOK_UP];
    for (char **name = arguments + 2; *name; name += 2)
        if (dlsym(tracer, *name)) printf("%s %f\n", *name, added(find(*name), atoi(name[1])));
}
