/* The start of each test program. A program is a list of scenarios, and its first argument picks one. */
#define _GNU_SOURCE
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <CL/cl_gl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(99)))
#define OK(call) CHECK((call) == CL_SUCCESS)
#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))
#define SCENARIO(name) void scenario_##name(void)

static char **arguments;
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel kernel;

static void open_queue(void) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, device, 0, NULL));
}

static void open_kernel(void) {
    const char *source = "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }";
    open_queue();
    CHECK(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    CHECK(kernel = clCreateKernel(program, "twice", NULL));
}

/* Calls that the toy driver accepts, numbered so that a test can tell which were recorded. */
static void numbered_calls(cl_ulong first, cl_ulong count) {
    for (cl_ulong number = first; number < first + count; number++)
        OK(clSetKernelArg(kernel, 0, sizeof number, &number));
}

static void in_threads(int count, void *(*body)(void *)) {
    pthread_t threads[8];
    for (long index = 0; index < count; index++) CHECK(!pthread_create(&threads[index], NULL, body, (void *)index));
    for (int index = 0; index < count; index++) pthread_join(threads[index], NULL);
}

int main(int count, char **words) {
    char name[100];
    CHECK(count > 1);
    arguments = words;
    setvbuf(stdout, NULL, _IOLBF, 0);
    snprintf(name, sizeof name, "scenario_%s", words[1]);
    void (*scenario)(void) = dlsym(RTLD_DEFAULT, name);
    CHECK(scenario);
    scenario();
    return 0;
}
