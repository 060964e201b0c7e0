/* What the scenarios share. Each checks its own results, so a replay that verifies has the right ones too. */
enum { N = 50000 };

static const char *SOURCE =
    "kernel void add(global int *x, int step) { x[get_global_id(0)] += step; }\n"
    "kernel void square(global int *from, global int *to) { int i = get_global_id(0); to[i] = from[i] * (from[i] % 7); }\n"
    "kernel void reverse(global int *x, local int *spare) {\n"
    "    spare[get_local_id(0)] = x[get_global_id(0)];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    x[get_global_id(0)] = spare[get_local_size(0) - 1 - get_local_id(0)];\n"
    "}\n";

static void build(const char *source) {
    open_queue();
    CHECK(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
    OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
}

static cl_kernel named(const char *name) {
    cl_kernel made = clCreateKernel(program, name, NULL);
    CHECK(made);
    return made;
}

static void count_from(int *numbers, int first) {
    for (int index = 0; index < N; index++) numbers[index] = first + index;
}

static int *counted(int first) {
    int *numbers = malloc(N * sizeof(int));
    count_from(numbers, first);
    return numbers;
}

static cl_mem buffer(cl_mem_flags flags, void *host) {
    cl_mem made = clCreateBuffer(context, flags, N * sizeof(int), host, NULL);
    CHECK(made);
    return made;
}

static void add(cl_command_queue on, cl_mem to, size_t count, int step, cl_event *after, cl_event *event) {
    cl_kernel adder = named("add");
    OK(clSetKernelArg(adder, 0, sizeof to, &to));
    OK(clSetKernelArg(adder, 1, sizeof step, &step));
    OK(clEnqueueNDRangeKernel(on, adder, 1, NULL, &count, NULL, after != NULL, after, event));
    OK(clReleaseKernel(adder));
}

static int *read_all(cl_mem from) {
    int *numbers = malloc(N * sizeof(int));
    OK(clEnqueueReadBuffer(queue, from, CL_TRUE, 0, N * sizeof(int), numbers, 0, NULL, NULL));
    return numbers;
}

static void *extension(const char *name) {
    void *function = clGetExtensionFunctionAddressForPlatform(platform, name);
    CHECK(function);
    return function;
}
