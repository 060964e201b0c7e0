/* Programs in which a sanitizer finds nothing, on a driver in which it finds nothing. */

static void *launch_and_read(void *unused) {
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel twice = clCreateKernel(program, "twice", NULL);
    int data[64] = {1};
    size_t items = 64;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    OK(clSetKernelArg(twice, 0, sizeof buffer, &buffer));
    for (int round = 0; round < 200; round++) {
        cl_event event;
        OK(clEnqueueNDRangeKernel(own, twice, 1, NULL, &items, NULL, 0, NULL, &event));
        OK(clReleaseEvent(event));
    }
    OK(clEnqueueReadBuffer(own, buffer, CL_TRUE, 0, sizeof data, data, 0, NULL, NULL));
    OK(clReleaseMemObject(buffer) || clReleaseKernel(twice) || clReleaseCommandQueue(own));
    return NULL;
}

SCENARIO(threads) {
    open_kernel();
    /* The driver compiles at the first launch. */
    launch_and_read(NULL);
    in_threads(3, launch_and_read);
}

static int has_called;

static void *call_and_stay(void *unused) {
    numbered_calls(0, 1);
    __atomic_add_fetch(&has_called, 1, __ATOMIC_RELEASE);
    for (;;) pause();
}

SCENARIO(child) {
    int status;
    open_kernel();
    CHECK(!pthread_create(&(pthread_t){0}, NULL, call_and_stay, NULL));
    while (!__atomic_load_n(&has_called, __ATOMIC_ACQUIRE)) usleep(1000);
    if (!fork()) exit(clSetKernelArg(kernel, 0, 8, &(cl_ulong){0}));
    CHECK(wait(&status) > 0 && status == 0);
}

SCENARIO(result_freed_early) {
    open_queue();
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 4, &(int){1}, NULL);
    int *result = calloc(1, 4);
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, result, 0, NULL, NULL) || clFlush(queue));
    while (!__atomic_load_n(result, __ATOMIC_ACQUIRE)) usleep(1000);
    free(result);
    OK(clFinish(queue) || clReleaseMemObject(buffer));
}

/* The toy driver has no locks, which would hide a race. */
static void *call_often(void *unused) {
    cl_platform_id toy;
    cl_device_id part;
    char block[200] = {0};
    OK(clGetPlatformIDs(1, &toy, NULL) || clGetDeviceIDs(toy, CL_DEVICE_TYPE_ALL, 1, &part, NULL));
    for (int round = 0; round < 3000; round++) OK(clSetKernelArg((cl_kernel)part, 0, sizeof block, block));
    return NULL;
}

SCENARIO(bare_threads) {
    in_threads(8, call_often);
    open_queue();
}

SCENARIO(padding) {
    struct { char small; int large; } *padded = mmap(NULL, 8, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), local;
    local.small = 1, local.large = 2;
    *padded = local;
    open_kernel();
    OK(clSetKernelArg(kernel, 0, sizeof local, &local) || clSetKernelArg(kernel, 0, sizeof local, padded));
}
