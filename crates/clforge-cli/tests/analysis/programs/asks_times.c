/* Preloaded into a program that makes profiling events but never reads them, it reads each after the wait. */
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>

cl_int clWaitForEvents(cl_uint count, const cl_event *events) {
    __typeof__(clWaitForEvents) *wait = dlsym(RTLD_NEXT, "clWaitForEvents");
    cl_int status = wait(count, events);
    cl_ulong time;
    for (cl_uint index = 0; status == CL_SUCCESS && index < count; index++)
        for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_END; name++)
            clGetEventProfilingInfo(events[index], name, sizeof time, &time, NULL);
    return status;
}
