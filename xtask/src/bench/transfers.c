/* Usage: transfers MIB. Writes that much noise, changes it with a kernel, and reads it back. Prints its peak memory in MiB. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

int main(int words, char **arguments) {
    const char *source = "kernel void flip(global ulong *x) { x[get_global_id(0)] ^= 1; }";
    CHECK(words == 2);
    size_t size = atol(arguments[1]) << 20, count = size / sizeof(cl_ulong);
    cl_ulong *numbers = malloc(size), state = 1;
    for (size_t index = 0; index < count; index++) numbers[index] = state = state * 6364136223846793005 + 1;

    cl_platform_id platforms[16];
    cl_device_id device = NULL;
    cl_uint found;
    CHECK(!clGetPlatformIDs(16, platforms, &found));
    for (cl_uint index = 0; index < found && index < 16 && !device; index++)
        clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "flip", NULL);
    cl_mem buffer = clCreateBuffer(context, 0, size, NULL, NULL);
    CHECK(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    CHECK(!clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, numbers, 0, NULL, NULL));
    CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    CHECK(!clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, numbers, 0, NULL, NULL));
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss >> 10);
}
