/* A driver that does nothing, at once, and can be made to die. NUMBER tells two copies apart, and REVISION is
   that of its command buffers. */
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>
#include <signal.h>
#include <string.h>

static cl_icd_dispatch table;
static struct { cl_icd_dispatch *table; } object = {&table};

static cl_int answer(const void *bytes, size_t length, size_t size, void *value, size_t *size_ret) {
    if (value && size < length) return CL_INVALID_VALUE;
    if (value) memcpy(value, bytes, length);
    if (size_ret) *size_ret = length;
    return CL_SUCCESS;
}

static cl_int info(void *of, cl_uint name, size_t size, void *value, size_t *size_ret) {
    static const cl_name_version extension = {REVISION, "cl_khr_command_buffer"};
    const char *text = "toy";
    if (name == CL_DEVICE_EXTENSIONS_WITH_VERSION) return answer(&extension, sizeof extension, size, value, size_ret);
    if (name == CL_PLATFORM_EXTENSIONS) text = "cl_khr_icd";
    if (name == CL_PLATFORM_VERSION) text = "OpenCL 3.0 toy";
    return answer(text, strlen(text) + 1, size, value, size_ret);
}

static cl_int list(cl_uint room, void **handles, cl_uint *count) {
    if (handles) *handles = &object;
    if (count) *count = 1;
    return CL_SUCCESS;
}

static cl_int list_devices(void *platform, cl_device_type type, cl_uint room, void **devices, cl_uint *count) {
    return list(room, devices, count);
}

static void *made(cl_int *status) {
    if (status) *status = CL_SUCCESS;
    return &object;
}

static void *make_context(void *a, cl_uint b, void *c, void *d, void *e, cl_int *status) { return made(status); }
static void *make_queue(void *a, void *b, cl_bitfield c, cl_int *status) { return made(status); }
static void *make_program(void *a, cl_uint b, void *c, void *d, cl_int *status) { return made(status); }
static void *make_kernel(void *a, void *b, cl_int *status) { return made(status); }
static cl_int succeed(void) { return CL_SUCCESS; }
static cl_int own_number(void) { return -NUMBER; }

static cl_int call_back(void *event, cl_int status, void (*notify)(void *, cl_int, void *), void *data) {
    notify(event, status, data);
    return CL_SUCCESS;
}

static cl_int marker(void *queue, cl_uint waits, void *wait_list, char **event) {
    static char events[100], *next = events;
    *event = next++;
    return CL_SUCCESS;
}

/* An index other than 0 is a signal to die of. */
static cl_int set_argument(void *kernel, cl_uint index, size_t size, const void *value) {
    if (index == SIGSEGV) *(volatile int *)0 = 0;
    if (index) raise(index);
    return CL_SUCCESS;
}

static void *look_up(void *platform, const char *name) {
    if (!strcmp(name, "clIcdGetPlatformIDsKHR")) return list;
    if (!strcmp(name, "clGetPlatformInfo")) return info;
    return strstr("clMemFreeINTEL clFinalizeCommandBufferKHR clUnheardOfTOY", name) ? own_number : NULL;
}

void *clGetExtensionFunctionAddress(const char *name) {
    table.clGetPlatformInfo = (void *)info;
    table.clGetDeviceInfo = (void *)info;
    table.clGetContextInfo = (void *)own_number;
    table.clGetKernelInfo = (void *)info;
    table.clGetDeviceIDs = (void *)list_devices;
    table.clCreateContext = (void *)make_context;
    table.clCreateCommandQueue = (void *)make_queue;
    table.clCreateProgramWithSource = (void *)make_program;
    table.clCreateKernel = (void *)make_kernel;
    table.clSetKernelArg = (void *)set_argument;
    table.clBuildProgram = (void *)succeed;
    table.clGetProgramInfo = (void *)own_number;
    table.clEnqueueMarkerWithWaitList = (void *)marker;
    table.clSetEventCallback = (void *)call_back;
    table.clFinish = (void *)succeed;
    table.clRetainDeviceEXT = (void *)succeed;
    table.clGetGLObjectInfo = (void *)own_number;
    table.clGetExtensionFunctionAddressForPlatform = look_up;
    return look_up(NULL, name);
}

/* NVIDIA's loader wants this one exported. */
cl_int clGetPlatformInfo(cl_platform_id of, cl_uint name, size_t size, void *value, size_t *size_ret) {
    return info(of, name, size, value, size_ret);
}
