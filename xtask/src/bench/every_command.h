/* For a layer that treats all commands alike. */
#include <stddef.h>
#include <stdint.h>

enum { SLOTS = 150 };

/* Every command takes at most 14 words, and ignores those after its own. */
typedef uintptr_t word;
#define PARAMETERS \
    word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l, word m, word n
#define ARGUMENTS a, b, c, d, e, f, g, h, i, j, k, l, m, n
typedef word (*command)(PARAMETERS);

/* The numbers are 100 more than the slots, since one that began with 0 would be octal. */
#define TEN(each, tens) \
    each(tens##0) each(tens##1) each(tens##2) each(tens##3) each(tens##4) \
    each(tens##5) each(tens##6) each(tens##7) each(tens##8) each(tens##9)
#define ALL(each) \
    TEN(each, 10) TEN(each, 11) TEN(each, 12) TEN(each, 13) TEN(each, 14) TEN(each, 15) TEN(each, 16) TEN(each, 17) \
    TEN(each, 18) TEN(each, 19) TEN(each, 20) TEN(each, 21) TEN(each, 22) TEN(each, 23) TEN(each, 24)

int32_t clGetLayerInfo(uint32_t name, size_t size, void *value, size_t *size_ret) {
    if (value) *(uint32_t *)value = 100;
    return 0;
}
