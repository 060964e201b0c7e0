/* The start of each test layer. */
#include <CL/cl_icd.h>
#include <stdio.h>
#include <string.h>

static cl_icd_dispatch below, own;
static void take_over(void);

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_ret) {
    if (value) *(cl_uint *)value = 100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const void *target, cl_uint *entries_ret, const void **table_ret) {
    *entries_ret = entries < sizeof own / sizeof(void *) ? entries : sizeof own / sizeof(void *);
    memcpy(&below, target, *entries_ret * sizeof(void *));
    own = below;
    take_over();
    *table_ret = &own;
    return CL_SUCCESS;
}
