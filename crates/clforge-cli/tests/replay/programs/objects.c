/* The ways to come by an object, and to lose one. */
static volatile int notified;

static void CL_CALLBACK built(cl_program done, void *unused) { notified = 1; }

static void CL_CALLBACK timed(cl_event event, cl_int status, void *unused) {
    cl_ulong end;
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    notified = 2;
}

SCENARIO(lifetimes) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
    cl_int status;
    cl_context empty = clCreateContextFromType(properties, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, &status);
    CHECK(status == CL_DEVICE_NOT_FOUND);
    if (empty) OK(clReleaseContext(empty));
    CHECK(context = clCreateContextFromType(properties, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL));
    cl_device_id all[4];
    size_t length;
    char name[500];
    OK(clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof all, all, &length));
    OK(clGetDeviceInfo(device = all[0], CL_DEVICE_VENDOR, 0, NULL, &length));
    OK(clGetDeviceInfo(device, CL_DEVICE_VENDOR, length, name, NULL));
    CHECK(queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    /* The queue keeps it alive. */
    OK(clReleaseContext(context));
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof context, &context, NULL));
    CHECK(program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, NULL, built, name));
    while (!notified) usleep(1000);

    cl_kernel kernels[3];
    OK(clCreateKernelsInProgram(program, 3, kernels, NULL));
    for (int index = 0; index < 3; index++) {
        OK(clGetKernelInfo(kernels[index], CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
        if (!strcmp(name, "square")) kernel = kernels[index];
    }
    cl_mem from = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), to = buffer(0, NULL);
    cl_event event, gate = clCreateUserEvent(context, NULL);
    size_t count = N;
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    OK(clSetKernelArg(kernel, 1, sizeof to, &to));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 1, &gate, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, timed, NULL));
    OK(clReleaseEvent(event));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(read_all(to)[10] == 30);
    while (notified != 2) usleep(1000);
}

SCENARIO(two_devices) {
    cl_device_id both[2];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, both, NULL));
    CHECK(context = clCreateContext(NULL, 2, both, NULL, NULL, NULL));
    CHECK(program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL));
    OK(clBuildProgram(program, 2, both, "", NULL, NULL));
    if (arguments[2]) CHECK(clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof *both, both, NULL) == CL_INVALID_VALUE);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    for (int index = 0; index < 2; index++) {
        CHECK(queue = clCreateCommandQueue(context, both[index], 0, NULL));
        add(queue, memory, N, 1, NULL, NULL);
        CHECK(read_all(memory)[0] == index + 1);
    }
}

SCENARIO(sub_device) {
    cl_device_id whole;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &whole, NULL));
    cl_device_partition_property one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    OK(clCreateSubDevices(whole, one, 1, &device, NULL));
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, device, 0, NULL));
    CHECK(read_all(buffer(CL_MEM_COPY_HOST_PTR, counted(0)))[1] == 1);
}

/* PoCL frees a sub-device although its queue's events live, as those of a replay may. */
SCENARIO(released_sub_device) {
    cl_device_id part;
    cl_device_partition_property one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    build(SOURCE);
    OK(clCreateSubDevices(device, one, 1, &part, NULL));
    cl_context own = clCreateContext(NULL, 1, &part, NULL, NULL, NULL);
    OK(clReleaseCommandQueue(clCreateCommandQueue(own, part, 0, NULL)));
    OK(clReleaseContext(own));
    OK(clReleaseDevice(part));
    CHECK(read_all(buffer(CL_MEM_COPY_HOST_PTR, counted(0)))[1] == 1);
}

SCENARIO(device_named_twice) {
    build(SOURCE);
    CHECK(!clCreateProgramWithBuiltInKernels(context, 2, (cl_device_id[]){device, device}, "pocl.add.i8", NULL));
    read_all(buffer(CL_MEM_COPY_HOST_PTR, counted(0)));
}

static void CL_CALLBACK destroyed(cl_mem memory, void *unused) { notified = 1; }

/* A mapping serves as pinned memory, and the host memory of a buffer is used again once that is gone. */
SCENARIO(borrowed_memory) {
    build(SOURCE);
    int *numbers = counted(0);
    cl_mem pinned = buffer(CL_MEM_ALLOC_HOST_PTR, NULL), lent = buffer(CL_MEM_USE_HOST_PTR, numbers), kept = buffer(0, NULL);
    int *view = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, 4 * N, 0, NULL, NULL, NULL);
    for (int round = 0; round < 50; round++) add(queue, lent, N, 1, NULL, NULL);
    OK(clEnqueueCopyBuffer(queue, lent, kept, 0, 0, 4 * N, 0, NULL, NULL));
    OK(clSetMemObjectDestructorCallback(lent, destroyed, NULL));
    OK(clReleaseMemObject(lent));
    OK(clFlush(queue));
    while (!notified) usleep(1000);
    count_from(numbers, 9000);
    buffer(CL_MEM_COPY_HOST_PTR, numbers);
    OK(clEnqueueReadBuffer(queue, kept, CL_FALSE, 0, 400, view + 10, 0, NULL, NULL));
    OK(clEnqueueUnmapMemObject(queue, pinned, view, 0, NULL, NULL));
    CHECK(read_all(pinned)[11] == 51);
}

/* PoCL does not look at an argument until the launch. */
SCENARIO(stray_handle) {
    build(SOURCE);
    OK(clSetKernelArg(named("add"), 0, sizeof(cl_mem), &(void *){calloc(1, 4096)}));
}

static void add_from_binary(const unsigned char *binary, size_t size) {
    CHECK(program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL));
    OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, N, 6, NULL, NULL);
    CHECK(read_all(memory)[1] == 7);
}

/* It loads its own binary, and leaves that in a file for the next scenario. */
SCENARIO(own_binary) {
    build(SOURCE);
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    add_from_binary(binary, size);
    CHECK(fwrite(binary, 1, size, fopen("binary", "w")) == size);
}

SCENARIO(cached_binary) {
    static unsigned char binary[1 << 22];
    open_queue();
    add_from_binary(binary, fread(binary, 1, sizeof binary, fopen("binary", "r")));
}

/* The kernel `add` stores a specialisation constant, which is 1 unless it is set. */
SCENARIO(spir_v) {
#define OP(code, ...) (sizeof((cl_uint[]){__VA_ARGS__}) / 4 + 1) << 16 | code, __VA_ARGS__
    enum { ADD = 1, VOID, UINT, POINTER, TYPE, CONSTANT, OUT, STEP, BLOCK, BOUND };
    cl_uint module[] = {
        0x07230203, 0x10000, 0, BOUND, 0,
        OP(17, 4), OP(17, 6), OP(14, 2, 2),            /* Capability, twice, and MemoryModel */
        OP(15, 6, ADD, 'a' | 'd' << 8 | 'd' << 16),    /* EntryPoint */
        OP(71, CONSTANT, 1, 7),                        /* Decorate with SpecId 7 */
        OP(19, VOID), OP(21, UINT, 32, 0), OP(32, POINTER, 5, UINT), OP(33, TYPE, VOID, POINTER, UINT),
        OP(50, UINT, CONSTANT, 1),                     /* SpecConstant */
        OP(54, VOID, ADD, 0, TYPE), OP(55, POINTER, OUT), OP(55, UINT, STEP), OP(248, BLOCK),
        OP(62, OUT, CONSTANT), 1 << 16 | 253, 1 << 16 | 56}; /* Store, Return and FunctionEnd */
    open_queue();
    CHECK(program = clCreateProgramWithIL(context, module, sizeof module, NULL));
    OK(clSetProgramSpecializationConstant(program, 7, 4, &(int){77}));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    /* No build follows, so this has no effect. */
    OK(clSetProgramSpecializationConstant(program, 7, 4, &(int){88}));
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, 1, 0, NULL, NULL);
    CHECK(read_all(memory)[0] == 77);
}

/* Intel's runtime would ignore the second build. */
SCENARIO(spir_v_rebuilt) {
    scenario_spir_v();
    usleep(100000);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, 1, 0, NULL, NULL);
    SHOW(read_all(memory)[0]);
}

static void CL_CALLBACK native(void *unused) {}

SCENARIO(unplayable) {
    build(SOURCE);
    read_all(buffer(CL_MEM_COPY_HOST_PTR, counted(0)));
    for (int round = 0; round < 3; round++) OK(clEnqueueNativeKernel(queue, native, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    OK(clSetKernelArgSVMPointer(named("add"), 0, counted(0)));
    OK(clFinish(queue));
}

/* For the mock driver, which accepts anything. */
SCENARIO(interop) {
    open_queue();
    cl_mem texture = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, 7, NULL);
    CHECK(texture);
    OK(clReleaseMemObject(texture));
    cl_context_properties properties[] = {CL_GL_CONTEXT_KHR, 0x1234, 0};
    CHECK(clCreateContext(properties, 1, &device, NULL, NULL, NULL));
}

/* For the mock driver. Only the last image can be replayed. */
SCENARIO(unusual_images) {
    enum { RAW10 = 0x10E3, NV12 = 0x410E };
    cl_image_desc flat = {CL_MEM_OBJECT_IMAGE2D, 4, 4}, levels = {CL_MEM_OBJECT_IMAGE3D, 4, 4, 4, .num_mip_levels = 2};
    open_queue();
    CHECK(clCreateImage(context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &levels, NULL, NULL));
    CHECK(clCreateImage(context, 0, &(cl_image_format){CL_R, RAW10}, &flat, NULL, NULL));
    CHECK(clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){NV12, CL_UNORM_INT8}, &flat, counted(0), NULL));
    flat.num_mip_levels = 2;
    CHECK(clCreateImage(context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &flat, NULL, NULL));
}

/* The first buffer is never written, and the last read never starts. */
SCENARIO(loose_ends) {
    build(SOURCE);
    cl_mem blank = buffer(0, NULL);
    OK(clEnqueueWriteBuffer(queue, blank, CL_TRUE, 400, 40, counted(0), 0, NULL, NULL));
    read_all(blank);
    cl_event gate = clCreateUserEvent(context, NULL);
    add(queue, blank, N, 1, &gate, NULL);
    OK(clEnqueueReadBuffer(queue, blank, CL_FALSE, 0, 4 * N, counted(0), 0, NULL, NULL));
    if (arguments[2]) {
        alarm(1);
        clFinish(queue);
    }
}

SCENARIO(forked) {
    for (int child = 0; child < 2; child++) {
        if (!fork()) {
            build(SOURCE);
            read_all(buffer(CL_MEM_COPY_HOST_PTR, counted(child)));
            exit(0);
        }
        wait(NULL);
    }
    OK(clGetPlatformIDs(1, &platform, NULL));
}

/* Only their clones are ever asked for a name. */
SCENARIO(clones) {
    build(SOURCE);
    cl_kernel kernels[3];
    char name[100];
    OK(clCreateKernelsInProgram(program, 3, kernels, NULL));
    for (int index = 0; index < 3; index++) {
        cl_kernel clone = clCloneKernel(kernels[index], NULL);
        OK(clGetKernelInfo(clone, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL));
        if (!strcmp(name, "square")) kernel = clone;
    }
    cl_mem numbers = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    for (int index = 0; index < 2; index++) OK(clSetKernelArg(kernel, index, sizeof numbers, &numbers));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){N}, NULL, 0, NULL, NULL));
    CHECK(read_all(numbers)[10] == 30);
}

/* Two devices that are alike have the same binary. */
SCENARIO(two_binaries) {
    cl_device_id both[2];
    size_t sizes[2];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, both, NULL));
    CHECK(context = clCreateContext(NULL, 2, both, NULL, NULL, NULL));
    CHECK(program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
    const unsigned char *binaries[] = {malloc(sizes[0]), malloc(sizes[1])};
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
    CHECK(sizes[0] == sizes[1] && !memcmp(binaries[0], binaries[1], sizes[0]));
    CHECK(clCreateProgramWithBinary(context, 2, both, sizes, binaries, NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, both[1], 0, NULL));
    read_all(buffer(CL_MEM_COPY_HOST_PTR, counted(0)));
}

/* It has room for just as many parts as this device has units. */
SCENARIO(equal_parts) {
    cl_device_id parts[2];
    cl_device_partition_property single_units[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_uint count;
    open_queue();
    OK(clCreateSubDevices(device, single_units, 0, NULL, &count));
    CHECK(count == 2);
    OK(clCreateSubDevices(device, single_units, count, parts, NULL));
    CHECK(context = clCreateContext(NULL, count, parts, NULL, NULL, NULL));
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    for (int index = 0; index < 2; index++) {
        CHECK(queue = clCreateCommandQueue(context, parts[index], 0, NULL));
        read_all(memory);
        OK(clReleaseCommandQueue(queue));
    }
    OK(clReleaseMemObject(memory));
    OK(clReleaseContext(context));
    for (int index = 0; index < 2; index++) OK(clReleaseDevice(parts[index]));
}

/* A device has one default queue, which a second creation retains. */
SCENARIO(default_queue) {
    open_queue();
    cl_queue_properties properties[] = {
        CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    cl_command_queue first = clCreateCommandQueueWithProperties(context, device, properties, NULL);
    CHECK(first && first == clCreateCommandQueueWithProperties(context, device, properties, NULL));
    for (int times = 0; times < 2; times++) OK(clReleaseCommandQueue(first));
}

static void CL_CALLBACK take_back(cl_mem gone, void *memory) {
    count_from(memory, 500);
    notified = 1;
}

/* A result lies in lent memory, and only the destructor tells the program of it. Then the memory is lent again. */
SCENARIO(result_in_lent_memory) {
    build(SOURCE);
    int *numbers = counted(0);
    cl_mem lent = buffer(CL_MEM_USE_HOST_PTR, numbers);
    OK(clSetMemObjectDestructorCallback(lent, take_back, numbers));
    add(queue, lent, N, 1, NULL, NULL);
    OK(clEnqueueReadBuffer(queue, lent, CL_FALSE, 0, 4 * N, numbers, 0, NULL, NULL));
    OK(clReleaseMemObject(lent));
    OK(clFlush(queue));
    while (!notified) usleep(1000);
    CHECK(read_all(buffer(CL_MEM_USE_HOST_PTR, numbers))[1] == 501);
}

enum { LARGE = 4 << 20 };
static int pause_us;

static void *unmap_when_notified(void *memory) {
    while (!notified) usleep(10);
    usleep(pause_us);
    CHECK(munmap(memory, LARGE) == 0);
    return NULL;
}

/* The end of its source tells one thread that a read is over, while the tracer is storing it for another. */
SCENARIO(result_that_is_unmapped) {
    open_queue();
    for (pause_us = 0; pause_us < 1000; pause_us += 20) {
        void *result = mmap(NULL, LARGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        cl_mem source = clCreateBuffer(context, 0, LARGE, NULL, NULL);
        pthread_t other;
        notified = 0;
        OK(clSetMemObjectDestructorCallback(source, destroyed, NULL));
        OK(clEnqueueFillBuffer(queue, source, &pause_us, sizeof pause_us, 0, LARGE, 0, NULL, NULL));
        OK(clEnqueueReadBuffer(queue, source, CL_FALSE, 0, LARGE, result, 0, NULL, NULL));
        OK(clReleaseMemObject(source));
        CHECK(pthread_create(&other, NULL, unmap_when_notified, result) == 0);
        OK(clFinish(queue));
        CHECK(pthread_join(other, NULL) == 0);
    }
    CHECK(read_all(buffer(CL_MEM_COPY_HOST_PTR, counted(0)))[1] == 1);
}

static void CL_CALLBACK raise_flag(cl_event event, cl_int status, void *flag) { *(_Atomic int *)flag = 1; }

/* The first device reads what the second is still computing, and only a callback tells of the end. */
SCENARIO(read_on_another_device) {
    const char *source = "kernel void add(volatile global int *x, int step) { while (step--) ++*x; }";
    cl_device_id both[2];
    cl_event launch, read;
    _Atomic int has_ended = 0;
    int result = 0;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, both, NULL));
    CHECK(context = clCreateContext(NULL, 2, both, NULL, NULL, NULL));
    CHECK(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_command_queue reader = clCreateCommandQueue(context, both[0], 0, NULL);
    cl_command_queue worker = clCreateCommandQueue(context, both[1], 0, NULL);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(worker, memory, 1, 100000000, NULL, &launch);
    OK(clEnqueueReadBuffer(reader, memory, CL_FALSE, 0, sizeof result, &result, 1, &launch, &read));
    OK(clSetEventCallback(read, CL_COMPLETE, raise_flag, &has_ended));
    OK(clFlush(worker));
    OK(clFlush(reader));
    while (!has_ended) usleep(1000);
    CHECK(result == 100000000);
}
