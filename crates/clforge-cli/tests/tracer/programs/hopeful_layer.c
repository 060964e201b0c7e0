/* A layer under the tracer that makes up times for a command that has none, and counts queries for a status. */

static _Atomic long queries;

static cl_int profile(cl_event event, cl_profiling_info name, size_t size, void *value, size_t *size_ret) {
    if (below.clGetEventProfilingInfo(event, name, size, value, size_ret)) *(cl_ulong *)value = 1;
    return CL_SUCCESS;
}

static cl_int query(cl_event event, cl_event_info name, size_t size, void *value, size_t *size_ret) {
    queries += name == CL_EVENT_COMMAND_EXECUTION_STATUS;
    return below.clGetEventInfo(event, name, size, value, size_ret);
}

__attribute__((destructor)) static void report(void) { printf("%ld\n", queries); }

static void take_over(void) {
    own.clGetEventProfilingInfo = profile, own.clGetEventInfo = query;
}
