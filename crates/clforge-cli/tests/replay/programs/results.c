/* Kernels that a test can make wrong: PoCL adds the options in POCL_EXTRA_BUILD_FLAGS to each build. */
static const char *PIPELINE =
    "#ifndef ERROR\n"
    "#define ERROR 0\n"
    "#endif\n"
    "kernel void ramp(global real *out) { out[get_global_id(0)] = get_global_id(0); }\n"
    "kernel void halve(global const real *in, float factor, global real *out) {\n"
    "    size_t i = get_global_id(0);\n"
    "    out[i] = in[i] * factor + (i == 300 ? ERROR : 0);\n"
    "}\n"
    "kernel void peek(global const real *in, global real *out) { *out = in[0]; }\n";

/* The second argument defines `real`. The result is copied before it is read, and the read does not block. */
SCENARIO(pipeline) {
    char source[1000];
    snprintf(source, sizeof source, "%s\n%s", arguments[2], PIPELINE);
    build(source);
    cl_mem first = buffer(0, NULL), second = buffer(0, NULL), third = buffer(0, NULL);
    size_t count = 1000;
    float factor = 0.5, result[1000];
    kernel = named("ramp");
    OK(clSetKernelArg(kernel, 0, sizeof first, &first));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    kernel = named("halve");
    OK(clSetKernelArg(kernel, 0, sizeof first, &first));
    OK(clSetKernelArg(kernel, 1, sizeof factor, &factor));
    OK(clSetKernelArg(kernel, 2, sizeof second, &second));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    kernel = named("peek");
    OK(clSetKernelArg(kernel, 0, sizeof second, &second));
    OK(clSetKernelArg(kernel, 1, sizeof first, &first));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, second, third, 0, 400, sizeof result, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, third, CL_FALSE, 400, sizeof result, result, 0, NULL, NULL));
    OK(clFinish(queue));
    CHECK(result[300] == 150);
}

/* The further arguments are the global and the local size. */
SCENARIO(refused) {
    size_t global = atoi(arguments[2]), local = atoi(arguments[3]);
    build(SOURCE);
    cl_mem numbers = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    kernel = named("square");
    for (int index = 0; index < 2; index++) OK(clSetKernelArg(kernel, index, sizeof numbers, &numbers));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
}

SCENARIO(idle) { open_queue(); }

SCENARIO(unload_compiler) {
    open_queue();
    OK(clUnloadCompiler());
}

SCENARIO(queue_on_the_device) {
    cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    open_queue();
    CHECK(clCreateCommandQueueWithProperties(context, device, properties, NULL));
}

/* Its buffer is larger than any file that the compiler writes. */
SCENARIO(large_buffer) {
    build(SOURCE);
    add(queue, clCreateBuffer(context, 0, 32 << 20, NULL, NULL), 1, 1, NULL, NULL);
    OK(clFinish(queue));
}

SCENARIO(crash) {
    build("kernel void add(global int *x, int step) { x[get_global_id(0)] += step; }\n"
          "kernel void wild(global int *x) { *(global int *)(ulong)x[1] = 1; }");
    cl_mem addresses = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, addresses, N, 15, NULL, NULL);
    kernel = named("wild");
    OK(clSetKernelArg(kernel, 0, sizeof addresses, &addresses));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    clFinish(queue);
}

/* Two parts and a header, with options that a careless quote would break. The arguments overlap, and are hidden from the host. */
SCENARIO(linked) {
    const char *texts[] = {
        "#include \"odd name.h\"\n"
        "kernel void blend(global int *low, global const int *high, local int *spare, global int *none, int2 pair, char tiny) {\n"
        "    spare[0] = high[get_global_id(0)];\n"
        "    low[get_global_id(0)] = scale(spare[0]) + pair.y + tiny + (none == 0) + LETTER;\n"
        "}",
        "int scale(int x) { return 3 * x; }", "int scale(int x);"};
    const char *name = "odd name.h";
    cl_program parts[3];
    open_queue();
    for (int index = 0; index < 3; index++) parts[index] = clCreateProgramWithSource(context, 1, texts + index, NULL, NULL);
    OK(clCompileProgram(parts[0], 0, NULL, "-DLETTER='\\n' -DBRACES={}", 1, parts + 2, &name, NULL, NULL));
    OK(clCompileProgram(parts[1], 0, NULL, "", 0, NULL, NULL, NULL, NULL));
    CHECK(program = clLinkProgram(context, 0, NULL, "", 2, parts, NULL, NULL, NULL));
    cl_mem whole = buffer(CL_MEM_COPY_HOST_PTR | CL_MEM_HOST_NO_ACCESS, counted(0)), visible = buffer(0, NULL);
    cl_mem high = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){4096, 4096}, NULL);
    size_t offset = 2, global = 8, local = 1;
    kernel = named("blend");
    OK(clSetKernelArg(kernel, 0, sizeof whole, &whole));
    OK(clSetKernelArg(kernel, 1, sizeof high, &high));
    OK(clSetKernelArg(kernel, 2, 4, NULL));
    OK(clSetKernelArg(kernel, 3, sizeof high, NULL));
    OK(clSetKernelArg(kernel, 4, 8, (int[]){1, 100}));
    OK(clSetKernelArg(kernel, 5, 1, (char[]){-128}));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, &offset, &global, &local, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, whole, visible, 0, 0, 4 * N, 0, NULL, NULL));
    CHECK(read_all(visible)[2] == 3 * 1026 + 100 - 128 + 1 + 10);
}

/* The quotient is undefined, but OpenCL allows no exception. */
SCENARIO(division_by_zero) {
    build("kernel void add(global int *x, int step) { x[0] /= step; }");
    add(queue, buffer(CL_MEM_COPY_HOST_PTR, counted(1)), 1, 0, NULL, NULL);
    OK(clFinish(queue));
}

/* The fourth lane stands for what a driver leaves in padding. The second argument is where the result is copied to. */
SCENARIO(triples) {
    build("#ifndef LANE\n"
          "#define LANE 4\n"
          "#endif\n"
          "kernel void add(global float3 *x, int step) { ((global float *)x)[4 + LANE] = step; }");
    cl_mem first = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), second = buffer(0, NULL);
    add(queue, first, 1, 0, NULL, NULL);
    OK(clEnqueueCopyBuffer(queue, first, second, 0, atoi(arguments[2]), 32, 0, NULL, NULL));
    read_all(second);
}

/* With WHOLE, the kernel also writes the odd elements, which then stand for what a driver leaves in new memory. */
SCENARIO(even_elements) {
    build("#ifndef ERROR\n"
          "#define ERROR 0\n"
          "#endif\n"
          "kernel void add(global int *x, int step) {\n"
          "    x[2 * get_global_id(0)] = step + ERROR;\n"
          "#ifdef WHOLE\n"
          "    x[2 * get_global_id(0) + 1] = WHOLE;\n"
          "#endif\n"
          "}");
    cl_mem first = buffer(CL_MEM_HOST_NO_ACCESS, NULL), second = buffer(0, NULL);
    add(queue, first, 4, 7, NULL, NULL);
    OK(clEnqueueCopyBuffer(queue, first, second, 0, 0, 32, 0, NULL, NULL));
    read_all(second);
}

SCENARIO(wild_host_pointer) {
    open_queue();
    buffer(CL_MEM_COPY_HOST_PTR, (void *)4096);
}

SCENARIO(quadruple_read_as_triple) {
    build("#ifndef LANE\n"
          "#define LANE 4\n"
          "#endif\n"
          "kernel void add(global float4 *x, int step) { x->w = LANE; }"
          "kernel void peek(global float3 *x) {}");
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, 1, 0, NULL, NULL);
    cl_kernel peek = named("peek");
    OK(clSetKernelArg(peek, 0, sizeof memory, &memory));
    OK(clEnqueueTask(queue, peek, 0, NULL, NULL));
    read_all(memory);
}

/* The second launch builds on the first, and each result is read. */
SCENARIO(counts_on) {
    build("#ifndef FIRST\n"
          "#define FIRST 1\n"
          "#endif\n"
          "kernel void add(global int *x, int step) { x[0] = step ? x[0] + step : FIRST; }");
    cl_mem count = buffer(0, NULL);
    for (int step = 0, result; step < 2; step++) {
        add(queue, count, 1, step, NULL, NULL);
        OK(clEnqueueReadBuffer(queue, count, CL_TRUE, 0, sizeof result, &result, 0, NULL, NULL));
    }
}

/* Arguments: the channel type, the start of the call that writes a pixel, and one pixel's green. Only a box is read. */
SCENARIO(layered_pixels) {
    char source[500], result[1024];
    snprintf(source, sizeof source,
             "#ifndef GREEN\n#define GREEN %s\n#endif\n"
             "kernel void paint(write_only image2d_array_t to) {\n"
             "    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);\n"
             "    %s(0, all(at.xyz == (int3)(3, 2, 1)) ? GREEN : 0, 0, 0));\n"
             "}",
             arguments[4], arguments[3]);
    build(source);
    cl_image_format format = {CL_RGBA, atoi(arguments[2])};
    cl_image_desc layers = {CL_MEM_OBJECT_IMAGE2D_ARRAY, 5, 3, .image_array_size = 2};
    cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &layers, counted(0), NULL);
    kernel = named("paint");
    OK(clSetKernelArg(kernel, 0, sizeof image, &image));
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, (size_t[]){5, 3, 2}, NULL, 0, NULL, NULL));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){1, 1, 0}, (size_t[]){4, 2, 2}, 128, 0, result, 0, NULL, NULL));
}

/* The second argument is the type of `x`, and the third the type of the value that is stored there. */
SCENARIO(one_value) {
    char source[300];
    snprintf(source, sizeof source,
             "#ifndef ERROR\n#define ERROR 0\n#endif\n"
             "kernel void add(global %s *x, int step) { ((global %s *)x)[1] = step + ERROR; }",
             arguments[2], arguments[3]);
    build(source);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    add(queue, memory, 1, 2, NULL, NULL);
    read_all(memory);
}
