/* Usage: calls WORKLOAD THREADS COUNT. Prints the nanoseconds that one round takes on each thread, and the device. */
#define CL_TARGET_OPENCL_VERSION 300
#include "clocks.h"
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

static const char *workload;
static long count;
static cl_device_id device;
static cl_context context;
static cl_program program;
static pthread_barrier_t ready;

static void *measure(void *result) {
    cl_kernel kernel = clCreateKernel(program, "work", NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    size_t one = 1;
    cl_uint units;
    volatile unsigned long long elapsed;
    CHECK(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    cl_mem *on_heap = memcpy(malloc(sizeof buffer), &buffer, sizeof buffer);
    cl_mem *mapped = mmap(NULL, sizeof buffer, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *mapped = buffer;
    int held = !strcmp(workload, "held-enqueue"), enqueues = held || !strcmp(workload, "enqueue");
    if (enqueues) CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL) && !clFinish(queue));
    pthread_barrier_wait(&ready);

    /* An enqueue's wall time is mostly the device's. */
    clockid_t clock = enqueues ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    double start = now(clock);
#define ROUNDS(name) if (!strcmp(workload, name)) for (long round = 1; round <= count; round++)
    ROUNDS("floor") {
        unsigned long long before = ticks();
        elapsed = ticks() - before;
    }
    ROUNDS("argument") CHECK(!clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    ROUNDS("heap-argument") CHECK(!clSetKernelArg(kernel, 0, sizeof buffer, on_heap));
    ROUNDS("mapped-argument") CHECK(!clSetKernelArg(kernel, 0, sizeof buffer, mapped));
    ROUNDS("query") CHECK(!clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
    /* Ten calls, which make two objects and release them. */
    ROUNDS("mixed") {
        cl_event done;
        cl_int status;
        cl_mem fresh = clCreateBuffer(context, 0, 4, NULL, NULL);
        CHECK(!clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL));
        for (int argument = 0; argument < 4; argument++) CHECK(!clSetKernelArg(kernel, 0, sizeof fresh, &fresh));
        CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, &done));
        CHECK(!(round % 1000 ? clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL)
                             : clWaitForEvents(1, &done)));
        CHECK(!clReleaseEvent(done) && !clReleaseMemObject(fresh));
    }
    ROUNDS("enqueue") {
        CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL));
        CHECK(round % 100 || !clFinish(queue));
    }
    /* Commands wait behind a gate, so that the driver's threads do not fight over its locks meanwhile. */
    for (long batch = 0; held && batch < count / 1000; batch++) {
        cl_event gate = clCreateUserEvent(context, NULL);
        for (int round = 0; round < 1000; round++)
            CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, !round, round ? NULL : &gate, NULL));
        CHECK(!clSetUserEventStatus(gate, CL_COMPLETE) && !clFinish(queue) && !clReleaseEvent(gate));
    }
    *(double *)result = (now(clock) - start) / count;
    CHECK(!clReleaseKernel(kernel) && !clReleaseMemObject(buffer) && !clReleaseCommandQueue(queue));
    return NULL;
}

int main(int words, char **arguments) {
    const char *source = "kernel void work(global int *x) { *x += 1; }";
    cl_platform_id platforms[16];
    cl_uint found;
    pthread_t others[8];
    double results[8], slowest = 0;
    CHECK(words == 4);
    workload = arguments[1], count = atol(arguments[3]);
    int threads = atoi(arguments[2]);
    CHECK(threads >= 1 && threads <= 8 && !clGetPlatformIDs(16, platforms, &found));
    if (!strcmp(workload, "start")) return puts("0") < 0;

    for (cl_uint index = 0; index < found && index < 16 && !device; index++)
        clGetDeviceIDs(platforms[index], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    CHECK(device && (context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL)));
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(!clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    pthread_barrier_init(&ready, NULL, threads);
    for (int index = 1; index < threads; index++) pthread_create(&others[index], NULL, measure, &results[index]);
    measure(&results[0]);
    for (int index = 0; index < threads; index++) {
        if (index) pthread_join(others[index], NULL);
        if (results[index] > slowest) slowest = results[index];
    }
    CHECK(!clReleaseProgram(program) && !clReleaseContext(context));
    char name[1024];
    CHECK(!clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("%f ns on %s\n", slowest, name);
}
