/* Closes the loader while a read is pending, and lets the read go on through the driver's own table. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <unistd.h>

#define CALL(name) ((__typeof__(&name))dlsym(loader, #name))

int main(void) {
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    static volatile cl_int stored = 7, read;
    cl_platform_id platform;
    cl_device_id device;
    CALL(clGetPlatformIDs)(1, &platform, NULL);
    CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = CALL(clCreateContext)(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = CALL(clCreateCommandQueueWithProperties)(context, device, NULL, NULL);
    cl_mem buffer = CALL(clCreateBuffer)(context, CL_MEM_COPY_HOST_PTR, 4, (void *)&stored, NULL);
    cl_event gate = CALL(clCreateUserEvent)(context, NULL);
    CALL(clEnqueueReadBuffer)(queue, buffer, CL_FALSE, 0, 4, (void *)&read, 1, &gate, NULL);
    CALL(clFlush)(queue);
    dlclose(loader);
    (*(cl_icd_dispatch **)gate)->clSetUserEventStatus(gate, CL_COMPLETE);
    while (read != stored) usleep(1000);
    usleep(100000);
}
