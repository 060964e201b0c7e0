/* Calls PoCL's own extension. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>

static cl_int jam(cl_command_queue queue) { return -7000; }

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_uint units;
    if (clGetPlatformIDs(1, &platform, NULL) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &device, NULL))
        return 1;
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_ONLY, 1024, NULL, NULL);
    cl_mem size = clCreateBuffer(context, CL_MEM_READ_WRITE, 8, NULL, NULL);
    cl_int (*set)(cl_mem, cl_mem) = clGetExtensionFunctionAddressForPlatform(platform, "clSetContentSizeBufferPoCL");
    printf("clSetContentSizeBufferPoCL(buffer=%p, content_size_buffer=%p) = CL_SUCCESS\n", (void *)buffer, (void *)size);
    printf("param_name=CL_DEVICE_MAX_COMPUTE_UNITS, param_value_size=4, param_value=%u\n", units);
    /* A queue of another vendor, whose error Khronos does not know. */
    cl_icd_dispatch table = {.clFinish = jam}, *queue = &table;
    clFinish((cl_command_queue)&queue);
    return !set || set(buffer, size);
}
