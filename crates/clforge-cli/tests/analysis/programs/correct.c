/* Scenarios that make no mistake. */

static void close_queue(void) {
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

static void close_kernel(void) {
    OK(clReleaseKernel(kernel));
    OK(clReleaseProgram(program));
    close_queue();
}

static cl_mem new_buffer(size_t size) {
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL);
    CHECK(buffer);
    return buffer;
}

static cl_program from_source(const char *source) {
    cl_program made = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(made);
    return made;
}

static cl_int launch(cl_kernel launched, size_t global, size_t local, cl_event *event) {
    return clEnqueueNDRangeKernel(queue, launched, 1, NULL, &global, local ? &local : NULL, 0, NULL, event);
}

/* Waits for the event and releases it. */
static cl_ulong device_time(cl_event event) {
    cl_ulong start, end;
    OK(clWaitForEvents(1, &event));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    OK(clReleaseEvent(event));
    return end - start;
}

static void CL_CALLBACK look_at_event(cl_event event, cl_int status, void *done) {
    cl_command_type type;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
    __atomic_store_n((int *)done, 1, __ATOMIC_RELEASE);
}

/* Launches `twice` as often as its argument says and `thrice` twice, and prints their device times. */
SCENARIO(work) {
    static int data[4096];
    cl_ulong twice_ns = 0, thrice_ns = 0;
    cl_event event;
    open_queue();
    OK(clReleaseCommandQueue(queue));
    CHECK(queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    program = from_source("/* </script><img src=x onerror=\"document.title='hijacked'\"> <!-- */\n"
                          "kernel void twice(global int *x) { x[get_global_id(0)] *= 2; }\n"
                          "kernel void _ZTSZ4mainE6thrice(global int *x) { x[get_global_id(0)] *= 3; }\n");
    OK(clBuildProgram(program, 0, NULL, "-DMARKUP=</script><b>bold</b>", NULL, NULL));
    cl_mem first = new_buffer(sizeof data), second = new_buffer(sizeof data);
    OK(clEnqueueWriteBuffer(queue, first, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));

    /* The second kernel is likely to get the first one's handle. */
    CHECK(kernel = clCreateKernel(program, "twice", NULL));
    OK(clSetKernelArg(kernel, 0, sizeof first, &first));
    for (int round = 0; round < atoi(arguments[2]); round++) {
        OK(round ? launch(kernel, 4096, 16, &event) : launch(kernel, 64, 0, &event));
        twice_ns += device_time(event);
    }
    OK(clReleaseKernel(kernel));
    CHECK(kernel = clCreateKernel(program, "_ZTSZ4mainE6thrice", NULL));
    OK(clSetKernelArg(kernel, 0, sizeof first, &first));
    for (int round = 0; round < 2; round++) {
        OK(launch(kernel, 4096, 16, &event));
        thrice_ns += device_time(event);
    }

    size_t origin[3] = {0}, region[3] = {16, 4, 2};
    OK(clEnqueueCopyBuffer(queue, first, second, 0, 0, 1000, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(queue, second, data, 4, 0, 400, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, second, CL_TRUE, 0, 2000, data, 0, NULL, NULL));
    OK(clEnqueueReadBufferRect(queue, second, CL_TRUE, origin, origin, region, 0, 0, 0, 0, data, 0, NULL, NULL));
    void *mapped = clEnqueueMapBuffer(queue, first, CL_TRUE, CL_MAP_READ, 0, 512, 0, NULL, NULL, NULL);
    OK(clEnqueueUnmapMemObject(queue, first, mapped, 0, NULL, NULL));

    /* The callback may use the event that the program has released. */
    int done = 0;
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, look_at_event, &done));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE)) usleep(100);
    OK(clReleaseEvent(gate));
    OK(clReleaseMemObject(first));
    OK(clReleaseMemObject(second));
    close_kernel();
    printf("%lu %lu\n", twice_ns, thrice_ns);
}

static void CL_CALLBACK free_shared(cl_command_queue by, cl_uint count, void **pointers, void *done) {
    clSVMFree(context, pointers[0]);
    __atomic_store_n((int *)done, 1, __ATOMIC_RELEASE);
}

/* At most 2^20 + 2^12 + 2^10 bytes are held at once. */
SCENARIO(memory) {
    static char pixels[4096];
    open_queue();
    OK(clReleaseMemObject(new_buffer(1 << 20)));
    cl_mem whole = new_buffer(1 << 20);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 1 << 19}, NULL);
    OK(clReleaseMemObject(whole));

    cl_image_desc shape = {CL_MEM_OBJECT_IMAGE2D, 16, 16, .image_depth = 7};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_FLOAT}, &shape, NULL, NULL);
    size_t origin[3] = {0}, region[3] = {4, 2, 1};
    OK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL));

    char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 1 << 10, 0);
    OK(clReleaseMemObject(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 1 << 10, shared, NULL)));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared + 16, pixels, 100, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, pixels, shared, 30, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, shared, 64, 0, NULL, NULL));
    OK(clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL));
    OK(clEnqueueSVMFree(queue, 1, (void **)&shared, NULL, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    int done = 0;
    shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 1 << 10, 0);
    OK(clEnqueueSVMFree(queue, 1, (void **)&shared, free_shared, &done, 0, NULL, NULL));
    OK(clFinish(queue));
    CHECK(__atomic_load_n(&done, __ATOMIC_ACQUIRE));
    OK(clReleaseMemObject(part));
    OK(clReleaseMemObject(image));
    OK(clReleaseMemObject(new_buffer(1 << 20)));
    close_queue();
}

SCENARIO(buffer_last) {
    open_queue();
    cl_mem buffer = new_buffer(64);
    close_queue();
    OK(clReleaseMemObject(buffer));
}

/* Of two devices, it gives the second as many markers as its argument says, and then the first one. */
SCENARIO(second_device_first) {
    cl_device_id devices[2];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, NULL));
    for (int index = 1; index >= 0; index--) {
        CHECK(context = clCreateContext(NULL, 1, &devices[index], NULL, NULL, NULL));
        CHECK(queue = clCreateCommandQueue(context, devices[index], 0, NULL));
        for (int round = 0; round < (index ? atoi(arguments[2]) : 1); round++)
            OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
        OK(clFinish(queue));
        close_queue();
    }
}

static cl_mem handed_over;

/* Each thread releases what others have made, so that addresses are reused across threads all the time. */
static void *churn(void *unused) {
    for (int round = 0; round < 2000; round++) {
        cl_mem theirs = __atomic_exchange_n(&handed_over, new_buffer(64), __ATOMIC_ACQ_REL);
        OK(clRetainMemObject(theirs));
        OK(clReleaseMemObject(theirs));
        OK(clReleaseMemObject(theirs));
    }
    return NULL;
}

SCENARIO(threads) {
    open_queue();
    handed_over = new_buffer(64);
    in_threads(4, churn);
    OK(clReleaseMemObject(handed_over));
    close_queue();
}

static void CL_CALLBACK release_when_built(cl_program built, void *done) {
    OK(clReleaseProgram(built));
    __atomic_store_n((int *)done, 1, __ATOMIC_RELEASE);
}

/* What looks like a mistake to a careless checker. */
SCENARIO(subtle) {
    open_kernel();
    cl_mem buffer = new_buffer(64);
    cl_kernel kernels[4];
    cl_uint count;
    OK(clCreateKernelsInProgram(program, 4, kernels, &count));
    OK(clSetKernelArg(kernels[0], 0, sizeof buffer, &buffer));
    OK(launch(kernels[0], 1, 0, NULL));
    OK(clFinish(queue));
    OK(clReleaseKernel(kernels[0]));

    /* Roomy buffers, and binaries asked for in the right way. */
    size_t sizes[8], size;
    char text[1000], *binaries[8] = {0};
    OK(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof text, text, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    binaries[0] = malloc(sizes[0]);
    clGetProgramInfo(program, CL_PROGRAM_BINARIES, 0, NULL, &size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof *binaries, binaries, NULL));

    /* Questions to which the answer may be no. */
    cl_device_id other;
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_CUSTOM, 1, &other, NULL);
    clGetDeviceInfo(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, sizeof count, &count, NULL);
    clGetKernelArgInfo(kernel, 0, CL_KERNEL_ARG_NAME, sizeof text, text, NULL);

    /* PoCL gives a context together with this error. */
    cl_context_properties here[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    clCreateContextFromType(here, CL_DEVICE_TYPE_CUSTOM, NULL, NULL, &(cl_int){0});

    /* A root device has no count. */
    OK(clReleaseDevice(device));

    void *mapped[2];
    for (int index = 0; index < 2; index++)
        CHECK(mapped[index] = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 64, 0, NULL, NULL, NULL));
    for (int index = 0; index < 2; index++) OK(clEnqueueUnmapMemObject(queue, buffer, mapped[index], 0, NULL, NULL));
    OK(clFinish(queue));

    int done = 0;
    cl_program second = from_source("kernel void idle() {}");
    OK(clRetainProgram(second));
    OK(clBuildProgram(second, 0, NULL, NULL, release_when_built, &done));
    while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE)) usleep(100);
    OK(clReleaseProgram(second));
    OK(clReleaseMemObject(buffer));
    close_kernel();
}

/* A program outlives its release in its kernel, and all is released at exit. Not every driver survives these. */
SCENARIO(revived) {
    open_kernel();
    OK(clReleaseProgram(program));
    OK(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
    OK(clRetainProgram(program));
    atexit(close_kernel);
}

SCENARIO(clone) {
    open_kernel();
    cl_mem buffer = new_buffer(64);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    cl_kernel clone = clCloneKernel(kernel, NULL);
    OK(launch(clone, 1, 0, NULL));
    OK(clFinish(queue));
    OK(clReleaseKernel(clone));
    OK(clReleaseMemObject(buffer));
    close_kernel();
}

/* A device's default queue is the same one each time that it is made. */
SCENARIO(default_queue) {
    open_queue();
    program = from_source("kernel void idle(queue_t q) {}");
    OK(clBuildProgram(program, 0, NULL, "-cl-std=CL2.0", NULL, NULL));
    CHECK(kernel = clCreateKernel(program, "idle", NULL));
    cl_queue_properties by_default[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue inner = clCreateCommandQueueWithProperties(context, device, by_default, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof inner, &inner));
    CHECK(inner == clCreateCommandQueueWithProperties(context, device, by_default, NULL));
    OK(clReleaseCommandQueue(inner));
    OK(launch(kernel, 1, 0, NULL));
    OK(clFinish(queue));
    OK(clReleaseCommandQueue(inner));
    close_kernel();
}

/* Compiles one source three times. The argument says whether its header differs in `text`, in `name`, or not at all. */
SCENARIO(headers) {
    open_queue();
    for (int round = 0; round < 3; round++) {
        char text[20], name[20];
        sprintf(text, "#define X %d\n", strcmp(arguments[2], "text") ? 0 : round);
        sprintf(name, "header%d.h", strcmp(arguments[2], "name") ? 0 : round);
        cl_program header = from_source(text), unit = from_source("kernel void idle() {}");
        OK(clCompileProgram(unit, 0, NULL, NULL, 1, &header, &(const char *){name}, NULL, NULL));
        OK(clReleaseProgram(unit));
        OK(clReleaseProgram(header));
    }
    close_queue();
}

/* Builds one module three times, with a specialization constant that grows by the argument. */
SCENARIO(constants) {
    /* An empty kernel in SPIR-V, and a 32-bit constant with the ID 7. */
    static const cl_uint module[] = {
        0x07230203, 0x10000, 0, 7, 0, 0x20011, 4, 0x20011, 6, 0x3000e, 2, 2, 0x4000f, 6, 5, 'k', 0x40047, 3, 1, 7,
        0x20013, 1, 0x40015, 2, 32, 0, 0x40032, 2, 3, 0, 0x30021, 4, 1, 0x50036, 1, 5, 0, 4, 0x200f8, 6, 0x100fd, 0x10038};
    open_queue();
    for (int round = 0; round < 3; round++) {
        CHECK(program = clCreateProgramWithIL(context, module, sizeof module, NULL));
        /* Only the last value counts. */
        OK(clSetProgramSpecializationConstant(program, 7, sizeof round, &round));
        OK(clSetProgramSpecializationConstant(program, 7, sizeof round, &(int){round * atoi(arguments[2])}));
        OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
        OK(clReleaseProgram(program));
    }
    close_queue();
}

SCENARIO(wasteful) {
    open_kernel();
    for (int round = 0; round < 3; round++) {
        cl_program again = from_source("kernel void idle() {}");
        OK(clBuildProgram(again, 0, NULL, NULL, NULL, NULL));
        OK(clReleaseProgram(again));
    }
    cl_mem buffer = new_buffer(1000);
    for (int round = 0; round < 250; round++)
        OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 4 * round, 4, &round, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer));
    close_kernel();
}

/* More functions than the tracer can tell apart. PoCL runs each within the call that sets it. */
#define RELEASE(n) static void CL_CALLBACK release_##n(cl_event event, cl_int status, void *unused) { OK(clReleaseEvent(event)); }
#define NAME(n) release_##n,
#define NINE(each, n) each(n##1) each(n##2) each(n##3) each(n##4) each(n##5) each(n##6) each(n##7) each(n##8) each(n##9)
#define MANY(each) NINE(each, 1) NINE(each, 2) NINE(each, 3) NINE(each, 4) NINE(each, 5) NINE(each, 6) NINE(each, 7) NINE(each, 8)
MANY(RELEASE)

SCENARIO(released_unseen) {
    void(CL_CALLBACK * functions[])(cl_event, cl_int, void *) = {MANY(NAME) NULL};
    open_queue();
    for (int index = 0; functions[index]; index++) {
        cl_event event = clCreateUserEvent(context, NULL);
        OK(clSetUserEventStatus(event, CL_COMPLETE));
        OK(clRetainEvent(event));
        OK(clSetEventCallback(event, CL_COMPLETE, functions[index], NULL));
        OK(clReleaseEvent(event));
    }
    close_queue();
}
