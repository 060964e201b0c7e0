/* Scenarios with mistakes. Where an object is used after its release, another keeps it alive in the driver. */

#include <CL/cl_icd.h>

SCENARIO(failed_calls) {
    cl_int status;
    char name[100];
    open_queue();
    for (int round = 0; round < 150; round++) clCreateBuffer(context, 0, 0, NULL, &status); /* empty */
    clGetDeviceInfo(device, 0xdead, sizeof name, name, NULL);
    clCreateCommandQueue(context, NULL, 0, NULL);
    close_queue();
}

static void fail_at_depth(int depth) {
    cl_int status;
    if (depth) fail_at_depth(depth - 1);
    else clCreateBuffer(context, 0, 0, NULL, &status);
}

/* The stacks of all but the first two calls begin with the same three lines. */
SCENARIO(failed_at_depths) {
    open_queue();
    for (int round = 0; round < 12; round++) fail_at_depth(round % 6);
    close_queue();
}

static void *fail_after(void *main_thread) {
    CHECK(!pthread_join((pthread_t)main_thread, NULL));
    /* The kernel lets go of its files a moment later, though a sandbox may never. */
    for (int tries = 0; tries < 200 && !access("/proc/self/exe", F_OK); tries++) usleep(1000);
    scenario_failed_calls();
    exit(0);
}

SCENARIO(failed_after_the_main_thread) {
    pthread_t other;
    CHECK(!pthread_create(&other, NULL, fail_after, (void *)pthread_self()));
    pthread_exit(NULL);
}

SCENARIO(failed_allocation) {
    open_queue();
    CHECK(!clSVMAlloc(context, CL_MEM_READ_WRITE, -1, 0)); /* too much */
    close_queue();
}

SCENARIO(leaks) {
    open_queue();
    for (int round = 0; round < 3; round++) clCreateBuffer(context, 0, 1000, NULL, NULL); /* lost */
    cl_event event;
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event)); /* marked */
    OK(clRetainEvent(event));
    OK(clReleaseEvent(event));
    CHECK(clSVMAlloc(context, CL_MEM_READ_WRITE, 24, 0));
    cl_mem buffer = new_buffer(64);
    CHECK(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, NULL));
    OK(clReleaseMemObject(buffer));
    close_queue();
}

SCENARIO(failed_build_for_a_sub_device) {
    cl_device_id part;
    open_queue();
    close_queue();
    cl_device_partition_property one_unit[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    OK(clCreateSubDevices(device, one_unit, 1, &part, NULL));
    CHECK(context = clCreateContext(NULL, 1, &part, NULL, NULL, NULL));
    CHECK(clBuildProgram(from_source("kernel void k() { misspelt; }"), 1, &part, "", NULL, NULL));
}

/* Of two mapped blocks, only the first is freed. */
SCENARIO(mapped_svm) {
    open_queue();
    char *freed = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0), *kept = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, freed + 16, 16, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, kept, 16, 0, NULL, NULL)); /* stays mapped */
    clSVMFree(context, freed);
    close_queue();
}

/* Leaks two parts of a released buffer, a buffer together with its part, and the kernels of one call. */
SCENARIO(leaks_together) {
    open_queue();
    cl_buffer_region region = {0, 64};
    cl_mem released = new_buffer(4096), kept = new_buffer(512), parents[] = {released, released, kept};
    for (int index = 0; index < 3; index++)
        CHECK(clCreateSubBuffer(parents[index], 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL));
    OK(clReleaseMemObject(released));
    cl_program pair = from_source("kernel void one() {} kernel void two() {}");
    cl_kernel kernels[2];
    OK(clBuildProgram(pair, 0, NULL, NULL, NULL, NULL));
    OK(clCreateKernelsInProgram(pair, 2, kernels, NULL));
    OK(clReleaseProgram(pair));
    close_queue();
}

SCENARIO(stale) {
    size_t size;
    open_kernel();
    cl_mem whole = new_buffer(4096);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 64}, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof whole, &whole));
    OK(clReleaseMemObject(whole)); /* gone */
    OK(clGetMemObjectInfo(whole, CL_MEM_SIZE, sizeof size, &size, NULL));
    OK(launch(kernel, 1, 0, NULL));
    OK(clFinish(queue));
    OK(clSetKernelArg(kernel, 0, sizeof whole, &whole));
    OK(clReleaseContext(context));
    OK(clReleaseContext(context));
    _exit(!part);
}

/* No tracer sees a call through this table. */
static cl_icd_dispatch *driver_of(void *object) { return *(cl_icd_dispatch **)object; }

SCENARIO(stale_sampler_and_queue) {
    open_queue();
    program = from_source("kernel void idle(sampler_t s, queue_t q, ulong number) {}");
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL2.0", NULL, NULL));
    CHECK(kernel = clCreateKernel(program, "idle", NULL));
    cl_queue_properties on_device[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue inner = clCreateCommandQueueWithProperties(context, device, on_device, NULL);
    cl_sampler sampler = clCreateSamplerWithProperties(context, NULL, NULL);
    cl_sampler former = clCreateSamplerWithProperties(context, NULL, NULL);
    CHECK(inner && sampler && former);
    OK(driver_of(sampler)->clRetainSampler(sampler));
    OK(driver_of(inner)->clRetainCommandQueue(inner));
    OK(clReleaseSampler(former));
    OK(clSetKernelArg(kernel, 0, sizeof sampler, &sampler));
    OK(clSetKernelArg(kernel, 1, sizeof inner, &inner));
    /* A number may equal a handle that is gone. */
    OK(clSetKernelArg(kernel, 2, sizeof(cl_ulong), &(cl_ulong){(size_t)former}));
    OK(launch(kernel, 1, 0, NULL));
    OK(clFinish(queue));
    OK(clReleaseSampler(sampler));
    OK(clReleaseCommandQueue(inner));
    OK(launch(kernel, 1, 0, NULL));
    OK(clFinish(queue));
    close_kernel();
}

/* The kernel leaves its argument alone, so the launch does no harm. */
SCENARIO(stale_svm) {
    open_queue();
    program = from_source("kernel void idle(global int *x) {}");
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(kernel = clCreateKernel(program, "idle", NULL));
    int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
    OK(clSetKernelArgSVMPointer(kernel, 0, shared + 64));
    OK(launch(kernel, 1, 0, NULL));
    OK(clFinish(queue));
    clSVMFree(context, shared);
    OK(launch(kernel, 1, 0, NULL));
    OK(clFinish(queue));
    close_kernel();
}

/* The argument says whether it `asks` what SVM its device has. Nothing touches the freed memory. */
SCENARIO(freed_svm) {
    cl_device_svm_capabilities capabilities;
    open_kernel();
    if (!strcmp(arguments[2], "asks"))
        OK(clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof capabilities, &capabilities, NULL));
    for (int round = 0; round < 20; round++) {
        int *reused = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096 << round % 3, 0);
        OK(clSetKernelArgSVMPointer(kernel, 0, reused + 64));
        clSVMFree(context, reused);
    }
    int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
    clSVMFree(context, shared);
    clSetKernelArgSVMPointer(kernel, 0, shared + 64);
    clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 16, 0, NULL, NULL);
    clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL);
    /* The driver refuses a pattern of three bytes, and so writes nothing. */
    clEnqueueSVMMemFill(queue, shared, "ab", 3, 3, 0, NULL, NULL);
    OK(clFinish(queue));
    close_kernel();
}

/* Uses a block while a user event holds its free back, which is allowed, and launches once more after the free. */
SCENARIO(held_free) {
    cl_device_svm_capabilities capabilities;
    open_queue();
    OK(clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof capabilities, &capabilities, NULL));
    program = from_source("kernel void idle(global int *x) {}");
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(kernel = clCreateKernel(program, "idle", NULL));
    void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
    OK(clSetKernelArgSVMPointer(kernel, 0, shared));
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(other, 1, &gate, NULL));
    OK(clEnqueueSVMFree(other, 1, &shared, NULL, NULL, 0, NULL, NULL));
    OK(launch(kernel, 1, 0, NULL));
    OK(clEnqueueSVMMemFill(queue, shared, "a", 1, 16, 0, NULL, NULL));
    OK(clFinish(queue));
    /* This one came too late to hold the free back. */
    cl_event late = clCreateUserEvent(context, NULL);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(other));
    OK(launch(kernel, 2, 0, NULL));
    OK(clFinish(queue));
    OK(clReleaseEvent(late));
    OK(clReleaseEvent(gate));
    OK(clReleaseCommandQueue(other));
    close_kernel();
}

static cl_icd_dispatch *reused;
static void *same_address(void) { return &reused; }
static cl_int succeed(void) { return CL_SUCCESS; }
static void *same_object(cl_int *status) {
    if (status) *status = CL_SUCCESS;
    return &reused;
}
static void *same_buffer(void *a, cl_bitfield b, size_t c, void *d, cl_int *status) { return same_object(status); }
static void *same_sampler(void *a, void *b, cl_int *status) { return same_object(status); }

/* Has the toy driver give all its memory and samplers one address, which a real one does only by chance. */
static void open_reusing_toy(void) {
    open_kernel();
    cl_icd_dispatch *table = reused = driver_of(kernel);
    table->clCreateBuffer = (void *)same_buffer;
    table->clCreateSamplerWithProperties = (void *)same_sampler;
    table->clSVMAlloc = (void *)same_address;
    table->clReleaseMemObject = (void *)succeed;
    table->clSVMFree = (void *)succeed;
    table->clSetKernelArgSVMPointer = (void *)succeed;
    table->clEnqueueNDRangeKernel = (void *)succeed;
}

/* The argument says what has the address of a released buffer when that is set: a `sampler`, or `nothing`. */
SCENARIO(reused_by) {
    open_reusing_toy();
    cl_mem buffer = new_buffer(64);
    OK(clReleaseMemObject(buffer));
    if (!strcmp(arguments[2], "sampler")) CHECK(clCreateSamplerWithProperties(context, NULL, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
}

static cl_int refuse_arguments(void) { return CL_INVALID_KERNEL_ARGS; }
static cl_int one_argument(void *kernel, cl_uint name, size_t size, cl_uint *value, size_t *size_ret) {
    if (name != CL_KERNEL_NUM_ARGS) return CL_INVALID_VALUE;
    if (size_ret) *size_ret = sizeof *value;
    if (value) *value = 1;
    return CL_SUCCESS;
}

SCENARIO(refused_although_set) {
    open_reusing_toy();
    reused->clEnqueueNDRangeKernel = (void *)refuse_arguments;
    reused->clGetKernelInfo = (void *)one_argument;
    CHECK(kernel = clCreateKernel(program, "twice", NULL));
    OK(clSetKernelArg(kernel, 0, sizeof(int), &(int){7}));
    launch(kernel, 1, 0, NULL);
}

/* Launches with an address 100 bytes into freed SVM. The argument is the size of the next block at its start. */
SCENARIO(reused_svm) {
    open_reusing_toy();
    char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
    OK(clSetKernelArgSVMPointer(kernel, 0, shared + 100));
    clSVMFree(context, shared);
    CHECK(shared == clSVMAlloc(context, CL_MEM_READ_WRITE, atoi(arguments[2]), 0));
    OK(launch(kernel, 1, 0, NULL));
}

/* The toy driver has a function that the registry lacks. */
SCENARIO(undecoded) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetExtensionFunctionAddressForPlatform(platform, "clUnheardOfTOY"));
}

static void CL_CALLBACK ignore_end(cl_context gone, void *unused) {}

/* A context's destructor callback makes the tracer give up the times of a pending command, and warn of that. */
SCENARIO(untimed) {
    open_queue();
    OK(clSetContextDestructorCallback(context, ignore_end, NULL));
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    OK(driver_of(queue)->clRetainCommandQueue(queue));
    OK(clReleaseCommandQueue(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    OK(clReleaseEvent(gate));
    OK(clReleaseContext(context));
}

SCENARIO(unset) {
    open_queue();
    program = from_source("kernel void three(int a, int b, int c) {}");
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(kernel = clCreateKernel(program, "three", NULL));
    OK(clSetKernelArg(kernel, 1, sizeof(int), &(int){7}));
    launch(kernel, 1, 0, NULL);
    /* The first mistake of a call does not hide the second. */
    OK(driver_of(kernel)->clRetainKernel(kernel));
    OK(clReleaseKernel(kernel));
    launch(kernel, 1, 0, NULL);
    OK(clReleaseProgram(program));
    close_queue();
}

static void CL_CALLBACK note_end(cl_program built, void *done) { __atomic_store_n((int *)done, 1, __ATOMIC_RELEASE); }

/* The argument says whether it has a `callback`, `reads` the log, or neither. */
SCENARIO(bad_source) {
    char log[10000];
    int done = strcmp(arguments[2], "callback") != 0;
    open_queue();
    program = from_source("kernel void broken() { undeclared_name = 1; }");
    clBuildProgram(program, 0, NULL, NULL, done ? NULL : note_end, done ? NULL : &done);
    while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE)) usleep(100);
    if (!strcmp(arguments[2], "reads")) {
        CHECK(!clCreateKernel(program, "broken", &(cl_int){0}));
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 8, log, NULL);
        OK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    }
    OK(clReleaseProgram(program));
    close_queue();
}

SCENARIO(bad_option) {
    int *done = arguments[2] ? &(int){0} : NULL;
    open_queue();
    program = from_source("kernel void idle() {}");
    cl_int status = clBuildProgram(program, 0, NULL, "-cl-fast-math", done ? note_end : NULL, done);
    CHECK(status == CL_INVALID_BUILD_OPTIONS);
    OK(clReleaseProgram(program));
    close_queue();
}

SCENARIO(bad_link) {
    int done = 0;
    open_queue();
    program = from_source("void undefined_function(); kernel void k() { undefined_function(); }");
    OK(clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
    CHECK(!clLinkProgram(context, 0, NULL, NULL, 1, &program, note_end, &done, &(cl_int){0}) && done);
    OK(clReleaseProgram(program));
    close_queue();
}

SCENARIO(wrong_room) {
    char text[10];
    size_t size;
    open_kernel();
    clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof text, text, NULL);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    char **binaries = calloc(size, 1);
    binaries[0] = malloc(size);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, 0, binaries, NULL);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, size, binaries, NULL);
    close_kernel();
}

SCENARIO(name_for_built_in_kernels) {
    size_t size;
    open_kernel();
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_GLOBAL_WORK_SIZE, sizeof size, &size, NULL));
    close_kernel();
}

SCENARIO(two_devices) {
    cl_device_id devices[2];
    size_t size;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    CHECK(context = clCreateContext(NULL, 2, devices, NULL, NULL, NULL));
    program = from_source("kernel void idle() {}");
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL);
    OK(clReleaseProgram(program));
    OK(clReleaseContext(context));
}

SCENARIO(failed_command) {
    open_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    OK(clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES));
    clFinish(queue);
    OK(clReleaseEvent(gate));
    close_queue();
}

SCENARIO(failed_transfer) {
    static char data[64];
    open_queue();
    cl_mem buffer = new_buffer(sizeof data);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 16, data, 0, NULL, NULL));
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, 1, &gate, NULL));
    OK(clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES));
    clFinish(queue);
    OK(clReleaseEvent(gate));
    OK(clReleaseMemObject(buffer));
    close_queue();
}

static void CL_CALLBACK die(cl_program built, void *unused) { raise(SIGKILL); }

/* Dies inside clBuildProgram, with a region mapped and a command that is yet to run. */
SCENARIO(killed) {
    open_kernel();
    cl_mem buffer = new_buffer(64);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(launch(kernel, 1, 0, NULL));
    CHECK(clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, NULL));
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    clBuildProgram(from_source("kernel void fatal() {}"), 0, NULL, "-DLAST_WORDS", die, NULL);
}

SCENARIO(leaks_a_buffer_in_svm) {
    open_queue();
    CHECK(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4096, clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0), NULL));
    close_queue();
}

/* One name is of a vendor's extension that the registry lacks, and one is a kernel's. */
SCENARIO(foreign_names) {
    char answer[100];
    open_queue();
    clGetDeviceInfo(device, 0x4ffe, sizeof answer, answer, NULL);
    clGetPlatformInfo(platform, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, sizeof answer, answer, NULL);
    close_queue();
}

SCENARIO(log_from_the_wrong_query) {
    char log[4096];
    open_queue();
    cl_program broken = from_source("kernel void broken(");
    CHECK(clBuildProgram(broken, 0, NULL, NULL, NULL, NULL));
    clGetProgramInfo(broken, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
    OK(clReleaseProgram(broken));
    close_queue();
}

SCENARIO(short_log_after_binaries) {
    static unsigned char binary[1 << 20], *binaries[] = {binary};
    char log[1];
    size_t size;
    open_queue();
    cl_program noisy = from_source("#warning noted\nkernel void idle() {}");
    OK(clBuildProgram(noisy, 0, NULL, NULL, NULL, NULL));
    OK(clGetProgramInfo(noisy, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    OK(clGetProgramInfo(noisy, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
    CHECK(clGetProgramBuildInfo(noisy, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    OK(clReleaseProgram(noisy));
    close_queue();
}
