/* A layer under the tracer that makes up times for a command that has none, and counts queries for a status.
   With FAIL_FIRST set, the first fill fails on the device, and has the times that NVIDIA's driver gives for that. */
#include <stdlib.h>

static _Atomic long queries;
static cl_event failed;

static cl_int fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t width, size_t offset, size_t size,
                   cl_uint waits, const cl_event *list, cl_event *event) {
    cl_int status = below.clEnqueueFillBuffer(queue, buffer, pattern, width, offset, size, waits, list, event);
    if (!failed && getenv("FAIL_FIRST")) failed = *event;
    return status;
}

static cl_int profile(cl_event event, cl_profiling_info name, size_t size, void *value, size_t *size_ret) {
    if (below.clGetEventProfilingInfo(event, name, size, value, size_ret)) *(cl_ulong *)value = 1;
    if (event == failed && name < CL_PROFILING_COMMAND_START) *(cl_ulong *)value = 0;
    return CL_SUCCESS;
}

static cl_int query(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_ret) {
    queries += name == CL_EVENT_COMMAND_EXECUTION_STATUS;
    cl_int status = below.clGetEventInfo(event, name, size, value, size_ret);
    if (event == failed && name == CL_EVENT_COMMAND_EXECUTION_STATUS) *(cl_int *)value = CL_OUT_OF_RESOURCES;
    return status;
}

__attribute__((destructor)) static void report(void) { printf("%ld\n", queries); }

static void take_over(void) {
    own.clEnqueueFillBuffer = fill, own.clGetEventProfilingInfo = profile, own.clGetEventInfo = query;
}
