/* Awkward arguments, on a real driver. */

SCENARIO(twice) {
    cl_int numbers[4] = {1, 2, 3, 4};
    size_t size = 4;
    open_kernel();
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, 16, numbers, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 16, numbers, 0, NULL, NULL));
    SHOW(numbers[3]);
    SHOW(clCreateKernel(program, "thrice", NULL));
}

SCENARIO(kernels_in_program) {
    size_t size = 1;
    open_kernel();
    cl_mem buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
}

SCENARIO(nulls) {
    cl_int status;
    open_queue();
    SHOW(clGetPlatformIDs(0, NULL, NULL));
    SHOW(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, NULL));
    SHOW(clGetDeviceInfo(device, CL_DEVICE_NAME, 0, NULL, NULL));
    SHOW(clWaitForEvents(3, NULL));
    SHOW(clEnqueueMarker(queue, NULL));
    SHOW(clEnqueueMarkerWithWaitList(queue, 2, NULL, NULL));
    SHOW((clCreateProgramWithSource(context, 0, NULL, NULL, &status), status));
    SHOW((clCreateProgramWithSource(context, 1, (const char *[]){NULL}, NULL, &status), status));
    SHOW((clCreateContext(NULL, 1, NULL, NULL, NULL, &status), status));
}

SCENARIO(wild) {
    cl_int status;
    void *wild = (void *)0x10;
    open_kernel();
    /* Three sizes at the very end of what is mapped, and a page that was readable a moment ago. */
    char *pages = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t *sizes = (size_t *)(pages + 4096) - 3;
    sizes[0] = sizes[1] = sizes[2] = 1;
    SHOW(clSetKernelArg(NULL, 0, 8, pages + 4096));
    mprotect(pages + 4096, 4096, PROT_NONE);
    SHOW(clSetKernelArg(NULL, 0, 8, pages + 4096));
    SHOW(clSetKernelArg(NULL, 0, -1, &status));
    SHOW(clEnqueueNDRangeKernel(queue, kernel, 10000000, sizes, sizes, sizes, 0, NULL, NULL));
    errno = EINVAL;
    SHOW(clEnqueueNDRangeKernel(NULL, NULL, 3, wild, wild, wild, -1, (void *)sizes, wild));
    SHOW(clBuildProgram(NULL, 2, wild, (char *)pages + 4096, NULL, NULL));
    SHOW(clGetDeviceInfo(NULL, CL_DEVICE_NAME, 100, wild, wild));
    SHOW((clCreateProgramWithSource(NULL, 2, (const char *[]){wild, "fine"}, NULL, &status), status));
    SHOW((clCreateCommandQueueWithProperties(NULL, device, (void *)(sizes + 1), &status), status));
}

/* Sizes of every width: on the stack, on the heap, and at the end of what is mapped. */
SCENARIO(ranges) {
    char *page = mmap(NULL, 2 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t local[] = {0, 1 << 21, -1}, *heap = memcpy(malloc(sizeof local), local, sizeof local);
    mprotect(page + 4096, 4096, PROT_NONE);
    open_queue();
    for (cl_uint count = 0; count <= 3; count++) {
        size_t *last = memcpy((size_t *)(page + 4096) - count, local, count * sizeof *local);
        SHOW(clEnqueueNDRangeKernel(NULL, NULL, count, local, heap, last, 0, NULL, NULL));
    }
}

SCENARIO(results) {
    char name[1000] = "SECRET";
    open_queue();
    SHOW(clCreateBuffer(context, 0, 0, NULL, NULL));
    SHOW(clGetDeviceInfo(device, 0x9999, sizeof name, name, NULL));
    SHOW(clGetDeviceInfo(device, CL_DEVICE_NAME, 1, name + 10, NULL));
    memset(name, 'S', sizeof name);
    OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    printf("%s", name);
}

/* Five bytes with room to spare: on the stack, on the heap, at the end of what is mapped, and nowhere. */
SCENARIO(short_answers) {
    char local[64], *page = mmap(NULL, 2 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *places[] = {local, malloc(64), page + 4096 - 5, NULL};
    size_t size;
    mprotect(page + 4096, 4096, PROT_NONE);
    open_queue();
    for (int place = 0; place < 4; place++)
        OK(clGetPlatformInfo(platform, CL_PLATFORM_ICD_SUFFIX_KHR, 64, places[place], place % 2 ? &size : NULL));
}

SCENARIO(properties) {
    cl_queue_properties sized[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_ON_DEVICE,
                                   CL_QUEUE_SIZE, 3, 0};
    cl_sampler_properties sampler[] = {CL_SAMPLER_NORMALIZED_COORDS, CL_FALSE,
                                       CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST, 0};
    cl_device_partition_property counts[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, 2, 3, 0, 0};
    open_queue();
    clCreateCommandQueueWithProperties(NULL, device, sized, NULL);
    clCreateSamplerWithProperties(NULL, sampler, NULL);
    clCreateSubDevices(NULL, counts, 0, NULL, NULL);
    clCreateSamplerWithProperties(NULL, (cl_sampler_properties[]){CL_SAMPLER_NORMALIZED_COORDS, 1UL << 32, 0}, NULL);
}

static void built(cl_program which, void *data) {
    cl_build_status status;
    OK(clGetProgramBuildInfo(which, device, CL_PROGRAM_BUILD_STATUS, sizeof status, &status, NULL));
    SHOW(data);
}

static _Atomic int completions;
static void completed(cl_event event, cl_int status, void *data) {
    OK(clReleaseEvent(event));
    completions += (long)data;
}

SCENARIO(callbacks) {
    const char *source = "kernel void nothing(void) {}";
    cl_event event;
    open_queue();
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, built, (void *)0x77));
    SHOW(clBuildProgram(program, 0, NULL, NULL, NULL, (void *)0x77));
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, completed, (void *)5));
    OK(clFinish(queue));
    while (completions != 5) usleep(1000);
    usleep(20000);
}
