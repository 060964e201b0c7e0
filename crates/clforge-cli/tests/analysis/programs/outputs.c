/* Scenarios for what is dumped, reported and exported. */

static void save(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

/* Makes programs in every way. It leaves the binary that it was given in `own.bin`. */
SCENARIO(programs) {
    const char *pieces[] = {"kernel void first() {} /* \xff */\r\nignored", "kernel void second() { BODY; }"};
    size_t lengths[] = {32, 0}, size;
    open_queue();
    program = clCreateProgramWithSource(context, 2, pieces, lengths, NULL);
    CHECK(clBuildProgram(program, 0, NULL, "-DBODY=undeclared_name", NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, "-DBODY=", NULL, NULL));
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    save("own.bin", binary, size);
    OK(clReleaseProgram(program));

    CHECK(program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL));
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    CHECK(clCreateKernel(program, "second", NULL));

    const char *name = "part.h";
    cl_program header = from_source("#define PART 1"), unit = from_source("#include \"part.h\"\nkernel void third() {}");
    OK(clCompileProgram(unit, 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    CHECK(clLinkProgram(context, 0, NULL, "-create-library", 1, &unit, NULL, NULL, NULL));

    /* The driver refuses this, and that is when a user wants to see it. */
    CHECK(!clCreateProgramWithIL(NULL, (unsigned[]){0x07230203, 0x10000}, 8, NULL));
}

/* As many calls as its argument says, with one that fails and one slow launch in their middle. */
SCENARIO(many) {
    cl_int status;
    long half = atol(arguments[2]) / 2;
    open_kernel();
    cl_mem buffer = new_buffer(4 << 20);
    for (long round = -half; round < half; round++) {
        OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
        if (round) continue;
        clCreateBuffer(context, 0, 0, NULL, &status);
        OK(launch(kernel, 1 << 20, 0, NULL));
        OK(clFinish(queue));
    }
    OK(clReleaseMemObject(buffer));
    close_kernel();
}

SCENARIO(rare_error) {
    open_kernel();
    for (int round = 0; round < 60000; round++) clSetKernelArg(kernel, round == 50000 ? 0 : 99, 1, &round);
}

/* As many processes as its argument says, with one call each. */
SCENARIO(crowd) {
    cl_uint count;
    OK(clGetPlatformIDs(0, NULL, &count));
    for (int child = 1; child < atoi(arguments[2]); child++) {
        if (!fork()) _exit(clGetPlatformIDs(0, NULL, &count));
        wait(NULL);
    }
}
