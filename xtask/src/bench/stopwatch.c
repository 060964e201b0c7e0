/* The least that a layer can do to time each call: it reads the clock twice, and records nothing. */
#include "clocks.h"
#include "every_command.h"
#include <string.h>

static command driver[SLOTS];

#define DEFINE(number) \
    static word timed_##number(PARAMETERS) { \
        uint64_t start = ticks(); \
        word result = driver[number - 100](ARGUMENTS); \
        volatile uint64_t elapsed __attribute__((unused)) = ticks() - start; \
        return result; \
    }
ALL(DEFINE)

#define TIMED(number) timed_##number,
static command timed[] = {ALL(TIMED)};

int32_t clInitLayer(uint32_t entries, command *target, uint32_t *entries_ret, command **table_ret) {
    *entries_ret = entries < SLOTS ? entries : SLOTS, *table_ret = timed;
    memcpy(driver, target, *entries_ret * sizeof(command));
    return 0;
}
