/* A layer under the tracer that counts references to the events of fills, and prints what is left. */
#include <CL/cl_icd.h>
#include <stdio.h>
#include <string.h>

static cl_icd_dispatch below, own;
static _Atomic long held, made;

static cl_int fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t width, size_t offset, size_t size,
                   cl_uint waits, const cl_event *wait_list, cl_event *event) {
    if (event) held++, made++;
    return below.clEnqueueFillBuffer(queue, buffer, pattern, width, offset, size, waits, wait_list, event);
}
static cl_int retain(cl_event event) { return held++, below.clRetainEvent(event); }
static cl_int release(cl_event event) { return held--, below.clReleaseEvent(event); }

__attribute__((destructor)) static void report(void) { printf("made %ld, held %ld\n", made, held); }

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_ret) {
    if (value) *(cl_uint *)value = 100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const void *target, cl_uint *entries_ret, const void **table_ret) {
    *entries_ret = entries < sizeof own / sizeof(void *) ? entries : sizeof own / sizeof(void *);
    memcpy(&below, target, *entries_ret * sizeof(void *));
    own = below;
    own.clEnqueueFillBuffer = fill, own.clRetainEvent = retain, own.clReleaseEvent = release;
    *table_ret = &own;
    return CL_SUCCESS;
}
