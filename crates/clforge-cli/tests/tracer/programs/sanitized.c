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

SCENARIO(child) {
    int status;
    open_kernel();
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
