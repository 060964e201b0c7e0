/* A layer that refuses the first REFUSALS runs of command buffers, as PoCL 7 does just after a run has ended. */
#include <stdlib.h>

static cl_int (*accept_run)(cl_uint, void *, void *, cl_uint, void *, void *);
static long refusals;

static cl_int run(cl_uint count, void *queues, void *commands, cl_uint waits, void *list, void *event) {
    if (refusals++ < atol(getenv("REFUSALS"))) return CL_INVALID_OPERATION;
    return accept_run(count, queues, commands, waits, list, event);
}

static void *look_up(cl_platform_id platform, const char *name) {
    void *function = below.clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!function || strcmp(name, "clEnqueueCommandBufferKHR")) return function;
    accept_run = function;
    return run;
}

static void take_over(void) { own.clGetExtensionFunctionAddressForPlatform = look_up; }
