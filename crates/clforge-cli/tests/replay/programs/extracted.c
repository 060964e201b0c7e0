/* A launch on a sub-device, of source in Latin-1, whose buffer lies in the SVM that its other argument points to. */
SCENARIO(entangled) {
    const char *source = "/* \xe9 */ kernel void k(global int *inner, global int *all) { inner[0] = (uchar)'\xe9'; all[1] = 2; }";
    cl_device_partition_property single_units[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_device_id parts[1024];
    size_t one = 1;
    int zero = 0, first;
    open_queue();
    OK(clCreateSubDevices(device, single_units, 1024, parts, NULL));
    CHECK(context = clCreateContext(NULL, 1, parts, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueueWithProperties(context, parts[0], NULL, NULL));
    CHECK(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "-w", NULL, NULL));

    int *all = clSVMAlloc(context, CL_MEM_READ_WRITE, N * sizeof(int), 0);
    OK(clEnqueueSVMMemFill(queue, all, &zero, sizeof zero, N * sizeof(int), 0, NULL, NULL));
    OK(clFinish(queue));
    cl_mem inner = buffer(CL_MEM_USE_HOST_PTR, all);
    cl_kernel both = named("k");
    OK(clSetKernelArg(both, 0, sizeof inner, &inner));
    OK(clSetKernelArgSVMPointer(both, 1, all));
    OK(clEnqueueNDRangeKernel(queue, both, 1, NULL, &one, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, inner, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL));
    CHECK(first == 0xe9);
}

SCENARIO(part_of_svm) {
    build(SOURCE);
    int *all = clSVMAlloc(context, CL_MEM_READ_WRITE, N * sizeof(int), 0);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, all, counted(0), N * sizeof(int), 0, NULL, NULL));
    cl_mem whole = buffer(CL_MEM_USE_HOST_PTR, all);
    add(queue, clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4096, 4096}, NULL), 1, 5, NULL, NULL);
    CHECK(read_all(whole)[1024] == 1029);
}

/* The second launch is enqueued while the first works on another part of its buffer. */
SCENARIO(side_by_side) {
    build("kernel void add(volatile global int *x, int step) { while (step--) ++*x; }");
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem whole = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), parts[2];
    for (size_t index = 0; index < 2; index++)
        parts[index] = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4096 * index, 4096}, NULL);
    add(other, parts[0], 1, 30000000, NULL, NULL);
    OK(clFlush(other));
    add(queue, parts[1], 1, 1, NULL, NULL);
    OK(clFinish(other));
    CHECK(read_all(whole)[1024] == 1025);
}

/* The second launch overtakes the first, and ends before that may start. */
SCENARIO(overtaking) {
    build(SOURCE);
    cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    cl_event gate = clCreateUserEvent(context, NULL), ended;
    add(loose, memory, N, 10, &gate, NULL);
    add(loose, memory, N, 2, NULL, &ended);
    OK(clWaitForEvents(1, &ended));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    add(queue, memory, N, 100, NULL, NULL);
    CHECK(read_all(memory)[0] == 112);
}

/* Another queue writes the end of a large buffer as soon as a held launch has ended. */
SCENARIO(followed) {
    enum { SIZE = 8 << 20 };
    build(SOURCE);
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, calloc(1, SIZE), NULL);
    cl_event gate = clCreateUserEvent(context, NULL), ended;
    add(queue, memory, N, 1, &gate, &ended);
    OK(clEnqueueFillBuffer(other, memory, &(int){9}, 4, SIZE - 4, 4, 1, &ended, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(other));
    CHECK(read_all(memory)[0] == 1);
}

SCENARIO(two_types) {
    build("kernel void convert(global const int *from, global float *to) { to[1] = from[0]; }");
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    kernel = named("convert");
    for (int index = 0; index < 2; index++) OK(clSetKernelArg(kernel, index, sizeof memory, &memory));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(read_all(memory)[1] == 0);
}

SCENARIO(image_in_a_buffer) {
    build("kernel void peek(read_only image1d_buffer_t from, global int *to) { *to = read_imagei(from, 1).y; }");
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 4, .buffer = buffer(CL_MEM_COPY_HOST_PTR, counted(0))};
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_SIGNED_INT32}, &description, NULL, NULL);
    cl_mem result = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    kernel = named("peek");
    OK(clSetKernelArg(kernel, 0, sizeof image, &image));
    OK(clSetKernelArg(kernel, 1, sizeof result, &result));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(read_all(result)[0] == 5);
}

/* One program has other options for each of two devices. */
SCENARIO(options_by_device) {
    const char *source = "kernel void add(global int *x, int step) { x[0] = FACTOR * step; }";
    cl_device_partition_property one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    open_queue();
    cl_device_id both[2] = {device};
    OK(clCreateSubDevices(device, one, 1, both + 1, NULL));
    CHECK(context = clCreateContext(NULL, 2, both, NULL, NULL, NULL));
    CHECK(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 1, both, "-DFACTOR=2", NULL, NULL));
    OK(clBuildProgram(program, 1, both + 1, "-DFACTOR=3", NULL, NULL));
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    for (int index = 0; index < 2; index++) {
        CHECK(queue = clCreateCommandQueue(context, both[index], 0, NULL));
        add(queue, memory, 1, 10, NULL, NULL);
        CHECK(read_all(memory)[0] == 20 + 10 * index);
    }
}

/* It leaves two devices' binaries in files. With a second argument it loads them, and launches on the second. */
SCENARIO(binaries_by_device) {
    static unsigned char files[2][1 << 20];
    const unsigned char *binaries[] = {files[0], files[1]};
    const char *names[] = {"first", "second"};
    cl_device_id both[2];
    size_t sizes[2];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, both, NULL));
    CHECK(context = clCreateContext(NULL, 2, both, NULL, NULL, NULL));
    if (!arguments[2]) {
        CHECK(program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL));
        OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL));
        CHECK(sizes[0] <= sizeof *files && sizes[1] <= sizeof *files);
        OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
        for (int index = 0; index < 2; index++) CHECK(fwrite(files[index], sizes[index], 1, fopen(names[index], "w")));
        return;
    }
    for (int index = 0; index < 2; index++) sizes[index] = fread(files[index], 1, sizeof *files, fopen(names[index], "r"));
    CHECK(program = clCreateProgramWithBinary(context, 2, both, sizes, binaries, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, both[1], 0, NULL));
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, N, 1, NULL, NULL);
    read_all(memory);
}

SCENARIO(read_only) {
    build(SOURCE);
    cl_mem memory = buffer(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, 1, 10, NULL, NULL);
    read_all(memory);
}

/* With a second argument, it is a part of that device. */
SCENARIO(second_of_two_devices) {
    const char *source = SOURCE;
    cl_device_id both[2];
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, both, NULL));
    cl_device_partition_property one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    if (arguments[2]) OK(clCreateSubDevices(both[1], one, 1, both + 1, NULL));
    CHECK(context = clCreateContext(NULL, 2, both, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, both[1], 0, NULL));
    CHECK(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, 1, 10, NULL, NULL);
    read_all(memory);
}

SCENARIO(read_in_reverse) {
    build("#ifndef ERROR\n"
          "#define ERROR 0\n"
          "#endif\n"
          "kernel void add(global int *x, int step) { x[0] = step ? step : ERROR; }");
    cl_mem first = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), second = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, first, 1, 0, NULL, NULL);
    add(queue, second, 1, 1, NULL, NULL);
    read_all(second);
    OK(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
    read_all(first);
    /* Nothing of this is replayed for the first launch, so the header may be gone by then. */
    const char *source = "#include \"gone.h\"";
    CHECK(!fclose(fopen("gone.h", "w")));
    OK(clBuildProgram(clCreateProgramWithSource(context, 1, &source, NULL, NULL), 0, NULL, "-I .", NULL, NULL));
    CHECK(!unlink("gone.h"));
}

SCENARIO(two_widths_of_triples) {
    build("kernel void k(global float3 *narrow, global double3 *wide) { narrow[0] = 1, wide[1] = 2; }");
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    kernel = named("k");
    OK(clSetKernelArg(kernel, 0, sizeof memory, &memory) | clSetKernelArg(kernel, 1, sizeof memory, &memory));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    read_all(memory);
}

static cl_program reloaded(cl_program original) {
    static unsigned char binary[1 << 20], *binaries[] = {binary};
    size_t size;
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    CHECK(size <= sizeof binary);
    OK(clGetProgramInfo(original, CL_PROGRAM_BINARIES, sizeof binaries, binaries, NULL));
    return clCreateProgramWithBinary(context, 1, &device, &size, (void *)binaries, NULL, NULL);
}

SCENARIO(reloaded_floats) {
    build("kernel void k(global const int *in, global float *out) { *out = in[3]; }");
    program = reloaded(program);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_mem in = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), out = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    kernel = named("k");
    OK(clSetKernelArg(kernel, 0, sizeof in, &in) | clSetKernelArg(kernel, 1, sizeof out, &out));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    read_all(out);
}

static int *counted_in_usm(void) {
    int *numbers = ((clHostMemAllocINTEL_fn)extension("clHostMemAllocINTEL"))(context, NULL, N * sizeof(int), 0, NULL);
    count_from(numbers, 0);
    return numbers;
}

/* Its program is a library, reloaded and built. Its buffer lies in USM that no argument points to. */
SCENARIO(from_a_library) {
    open_queue();
    cl_program object = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    OK(clCompileProgram(object, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    CHECK(program = reloaded(clLinkProgram(context, 0, NULL, "-create-library", 1, &object, NULL, NULL, NULL)));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_mem memory = buffer(CL_MEM_USE_HOST_PTR, counted_in_usm());
    add(queue, memory, N, 4, NULL, NULL);
    CHECK(read_all(memory)[1] == 5);
}

/* Its buffer lies in the USM that a struct points to. */
SCENARIO(reached_by_a_struct) {
    build("typedef struct { ulong address; } Way;\n"
          "kernel void k(global int *inner, Way way) { inner[0] = 3, ((global int *)way.address)[1] = 5; }");
    int *all = counted_in_usm();
    cl_mem inner = buffer(CL_MEM_USE_HOST_PTR, all);
    kernel = named("k");
    OK(clSetKernelArg(kernel, 0, sizeof inner, &inner) | clSetKernelArg(kernel, 1, sizeof all, &all));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(read_all(inner)[1] == 5);
}

static void CL_CALLBACK do_nothing(void *block) {}

/* Its result is read only after a call that cannot be replayed. */
/* With a second argument, the result is read in time. */
SCENARIO(before_an_obstacle) {
    build(SOURCE);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, N, 4, NULL, NULL);
    if (arguments[2]) read_all(memory);
    /* Replayed, this would warn. */
    else if (!fclose(fopen("empty.h", "w"))) {
        const char *source = "#include \"empty.h\"";
        OK(clBuildProgram(clCreateProgramWithSource(context, 1, &source, NULL, NULL), 0, NULL, "-I .", NULL, NULL));
    }
    OK(clEnqueueNativeKernel(queue, do_nothing, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
    read_all(memory);
}

/* Its program is a compiled object with a header, reloaded and built. It reads an image whose format cannot be
   written, and has a buffer that lies in the USM that another argument points to. */
SCENARIO(roundabout) {
    const char *header = "#define STEP 2\n", *name = "step.h";
    const char *source = "#include \"step.h\"\n"
                         "kernel void k(global int *inner, global int *all, read_only image2d_t image) {\n"
                         "    inner[0] = STEP + read_imagef(image, (int2)0).w;\n"
                         "    all[1] = 5;\n"
                         "}";
    unsigned char pixel[] = {0, 0, 0, 255};
    open_queue();
    cl_program object = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    cl_program included = clCreateProgramWithSource(context, 1, &header, NULL, NULL);
    OK(clCompileProgram(object, 0, NULL, "", 1, &included, &name, NULL, NULL));
    CHECK(program = reloaded(object));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));

    int *all = counted_in_usm();
    cl_mem inner = buffer(CL_MEM_USE_HOST_PTR, all);
    cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_sRGBA, CL_UNORM_INT8},
                                 &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 1, 1}, pixel, NULL);
    kernel = named("k");
    OK(clSetKernelArg(kernel, 0, sizeof inner, &inner) | clSetKernelArg(kernel, 2, sizeof image, &image));
    OK(((clSetKernelArgMemPointerINTEL_fn)extension("clSetKernelArgMemPointerINTEL"))(kernel, 1, all));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(read_all(inner)[0] == 3);
}

/* Extracting copies every allocation once the event is set. This one is large, so that freeing it unmaps it. */
SCENARIO(freed_while_held) {
    build(SOURCE);
    int *numbers = clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0), step = 5, result;
    void *unrelated = clSVMAlloc(context, CL_MEM_READ_WRITE, 33 << 20, 0);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, numbers, &step, 4, 0, NULL, NULL));
    OK(clSetKernelArgSVMPointer(kernel = named("add"), 0, numbers) || clSetKernelArg(kernel, 1, 4, &step));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof numbers, &numbers));
    OK(clEnqueueTask(queue, kernel, 1, &gate, NULL));
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    if (arguments[2]) OK(clEnqueueSVMFree(other, 1, &unrelated, NULL, NULL, 0, NULL, NULL) || clFinish(other));
    else clSVMFree(context, unrelated);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &result, numbers, 4, 0, NULL, NULL));
    CHECK(result == 10);
}
