/* A layer under the tracer that changes errno in each function that the tracer calls for itself. */
#include <errno.h>

#define SPOILING(name, parameters, arguments) \
    static cl_int spoiling_##name parameters { \
        cl_int status = below.name arguments; \
        return errno = EXDEV, status; \
    }
#define QUERY(name, type) \
    SPOILING(name, (type it, cl_uint what, size_t size, void *to, size_t *size_ret), (it, what, size, to, size_ret))
#define ACTION(name, type) SPOILING(name, (type it), (it))
#define EACH(query, action) \
    query(clGetDeviceInfo, cl_device_id) query(clGetCommandQueueInfo, cl_command_queue) \
    query(clGetMemObjectInfo, cl_mem) query(clGetProgramInfo, cl_program) query(clGetKernelInfo, cl_kernel) \
    query(clGetEventInfo, cl_event) action(clRetainEvent, cl_event) action(clReleaseEvent, cl_event) \
    action(clFlush, cl_command_queue)
#define TAKE_OVER(name, type) own.name = spoiling_##name;

EACH(QUERY, ACTION)

static void take_over(void) { EACH(TAKE_OVER, TAKE_OVER) }
