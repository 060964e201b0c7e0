SCENARIO(buffers) {
    build(SOURCE);
    int *numbers = counted(0), pattern = 9;
    cl_mem copied = buffer(CL_MEM_COPY_HOST_PTR, numbers), used = buffer(CL_MEM_USE_HOST_PTR, counted(100));
    cl_mem blank = buffer(0, NULL);
    CHECK(!clCreateKernel(program, "absent", NULL));
    CHECK(clEnqueueReadBuffer(queue, copied, CL_TRUE, 4, 4 * N, numbers, 0, NULL, NULL) == CL_INVALID_VALUE);
    CHECK(clFinish(NULL) == CL_INVALID_COMMAND_QUEUE);

    cl_buffer_region region = {4096, 4096};
    cl_mem part = clCreateSubBuffer(used, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    add(queue, part, 1024, 5, NULL, NULL);
    CHECK(read_all(used)[1024] == 1129);

    size_t global = 64, local = 8;
    kernel = named("reverse");
    OK(clSetKernelArg(kernel, 0, sizeof copied, &copied));
    OK(clSetKernelArg(kernel, 1, 8 * sizeof(int), NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(queue, blank, &pattern, 4, 0, 4 * N, 0, NULL, NULL));
    OK(clEnqueueCopyBuffer(queue, copied, blank, 0, 40, 400, 0, NULL, NULL));
    size_t there[] = {8, 30, 1}, here[] = {4, 2, 1}, box[] = {12, 3, 2};
    OK(clEnqueueWriteBufferRect(queue, blank, CL_FALSE, there, here, box, 64, 6400, 40, 400, numbers, 0, NULL, NULL));
    int *result = read_all(blank);
    CHECK(result[10] == 7 && result[2082] == 121 && result[N - 1] == 9);
    OK(clEnqueueReadBufferRect(queue, blank, CL_TRUE, there, here, box, 64, 6400, 20, 100, result, 0, NULL, NULL));
    CHECK(result[36] == 121);
}

SCENARIO(maps) {
    build(SOURCE);
    cl_mem memory = buffer(CL_MEM_ALLOC_HOST_PTR, NULL);
    int *view = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, 4 * N, 0, NULL, NULL, NULL);
    count_from(view, 0);
    OK(clEnqueueUnmapMemObject(queue, memory, view, 0, NULL, NULL));
    view = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 400, 8, 0, NULL, NULL, NULL);
    view[0] = view[1] = -50;
    OK(clEnqueueUnmapMemObject(queue, memory, view, 0, NULL, NULL));
    add(queue, memory, N, 3, NULL, NULL);
    cl_event mapped;
    view = clEnqueueMapBuffer(queue, memory, CL_FALSE, CL_MAP_READ, 0, 4 * N, 0, NULL, &mapped, NULL);
    OK(clWaitForEvents(1, &mapped));
    CHECK(view[7] == 10 && view[100] == -47);
    OK(clEnqueueUnmapMemObject(queue, memory, view, 0, NULL, NULL));
    OK(clFinish(queue));
}

static volatile int called_back;

static void CL_CALLBACK spoil(cl_event event, cl_int status, void *numbers) {
    CHECK(((int *)numbers)[1] == 5);
    memset(numbers, 0xee, 4 * N);
    called_back = 1;
}

/* The program learns in four ways that a read has ended, and overwrites the result at once. */
SCENARIO(late_reads) {
    build(SOURCE);
    int *numbers = counted(0);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, numbers);
    for (int way = 0; way < 4; way++) {
        cl_event read;
        cl_int status;
        add(queue, memory, N, 1, NULL, NULL);
        OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, 4 * N, numbers, 0, NULL, way ? &read : NULL));
        OK(clFlush(queue));
        if (way == 0) OK(clFinish(queue));
        if (way == 1) OK(clWaitForEvents(1, &read));
        if (way == 2) do {
            usleep(2000);
            OK(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
        } while (status != CL_COMPLETE);
        if (way == 3) {
            OK(clSetEventCallback(read, CL_COMPLETE, spoil, numbers));
            OK(clReleaseEvent(read));
            while (!called_back) usleep(1000);
        } else {
            CHECK(numbers[1] == way + 2);
            memset(numbers, 0xee, 4 * N);
        }
    }
}

static int parts[4][16];
static _Atomic int is_reused;

static void CL_CALLBACK reuse(cl_event event, cl_int status, void *unused) {
    memset(parts, 0, sizeof parts);
    is_reused = 1;
}

/* The host reuses the memory of several reads as soon as it knows that the last has ended. */
SCENARIO(reused_at_once) {
    build(SOURCE);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    for (int round = 0; round < 300; round++) {
        int way = round % 4;
        cl_event last;
        is_reused = 0;
        add(queue, memory, 16, 1, NULL, NULL);
        for (int part = 0; part < 4; part++)
            OK(clEnqueueReadBuffer(queue, memory, part == 3 && way == 0, 0, 64, parts[part], 0, NULL, part == 3 ? &last : NULL));
        if (way == 3) OK(clSetEventCallback(last, CL_COMPLETE, reuse, NULL));
        if (way % 2) OK(clFinish(queue));
        if (way == 2) OK(clWaitForEvents(1, &last));
        if (way != 3) CHECK(parts[0][0] == round + 1), reuse(last, CL_COMPLETE, NULL);
        while (!is_reused) usleep(100);
        OK(clReleaseEvent(last));
    }
}

/* One block of host memory serves four transfers, and nothing waits between them. */
SCENARIO(relay) {
    build(SOURCE);
    int *staging = counted(-1);
    cl_mem first = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), second = buffer(0, NULL), third = buffer(0, NULL);
    add(queue, first, N, 10, NULL, NULL);
    OK(clEnqueueReadBuffer(queue, first, CL_FALSE, 0, 4 * N, staging, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(queue, second, CL_FALSE, 0, 4 * N, staging, 0, NULL, NULL));
    add(queue, second, N, 10, NULL, NULL);
    OK(clEnqueueReadBuffer(queue, second, CL_FALSE, 0, 4 * N, staging, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(queue, third, CL_FALSE, 0, 4 * N, staging, 0, NULL, NULL));
    CHECK(read_all(third)[3] == 23);
}

/* The data is not there yet when its write is enqueued. */
SCENARIO(user_events) {
    build(SOURCE);
    int *numbers = counted(0), *staging = counted(-1);
    cl_mem first = buffer(0, NULL), second = buffer(0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), read;
    cl_uint references;
    OK(clEnqueueWriteBuffer(queue, first, CL_FALSE, 0, 4 * N, numbers, 1, &gate, NULL));
    add(queue, first, N, 1, NULL, NULL);
    OK(clEnqueueReadBuffer(queue, first, CL_FALSE, 0, 4 * N, staging, 0, NULL, &read));
    OK(clGetEventInfo(read, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
    SHOW(references);
    OK(clEnqueueWriteBuffer(queue, second, CL_FALSE, 0, 4 * N, staging, 0, NULL, NULL));
    count_from(numbers, 700);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(read_all(second)[2] == 703);
}

static cl_event gate;
static cl_mem gated;

static void *wait_or_open(void *index) {
    if (index) {
        usleep(200000);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
    } else {
        CHECK(read_all(gated)[0] == 4);
    }
    return NULL;
}

static void *finish_or_open(void *index) {
    if (!index) OK(clFinish(queue));
    return wait_or_open(index);
}

static void *work_alone(void *index) {
    cl_command_queue own = clCreateCommandQueue(context, device, 0, NULL);
    for (int round = 0; round < 20; round++) {
        int *numbers = counted(1000 * (long)index + round);
        cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, numbers);
        cl_event read;
        add(own, memory, N, round, NULL, NULL);
        OK(clEnqueueReadBuffer(own, memory, CL_FALSE, 0, 4 * N, numbers, 0, NULL, &read));
        OK(clWaitForEvents(1, &read));
        CHECK(numbers[0] == 1000 * (long)index + 2 * round);
        OK(clReleaseEvent(read));
        OK(clReleaseMemObject(memory));
        free(numbers);
    }
    return NULL;
}

/* One thread blocks until another lets it go on, and then four make and release objects at the same addresses. */
SCENARIO(threads) {
    build(SOURCE);
    for (int round = 0; round < 2; round++) {
        gate = clCreateUserEvent(context, NULL);
        gated = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
        add(queue, gated, N, 4, &gate, NULL);
        in_threads(2, round ? finish_or_open : wait_or_open);
    }
    in_threads(4, work_alone);
}

SCENARIO(out_of_order) {
    build(SOURCE);
    cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    CHECK(loose);
    int *numbers = counted(0), *result = counted(0);
    cl_mem memory = buffer(0, NULL);
    cl_event steps[3];
    OK(clEnqueueWriteBuffer(loose, memory, CL_FALSE, 0, 4 * N, numbers, 0, NULL, &steps[0]));
    add(loose, memory, N, 1, &steps[0], &steps[1]);
    OK(clFlush(loose));
    add(queue, memory, N, 2, &steps[1], &steps[2]);
    OK(clFlush(queue));
    OK(clEnqueueReadBuffer(loose, memory, CL_FALSE, 0, 4 * N, result, 1, &steps[2], NULL));
    OK(clFinish(loose));
    CHECK(result[5] == 8);
}

SCENARIO(images) {
    build("kernel void mirror(read_only image2d_t from, sampler_t edge, write_only image2d_t to) {\n"
          "    int2 at = (int2)(get_global_id(0), get_global_id(1));\n"
          "    write_imageui(to, at, read_imageui(from, edge, (int2)(20 - at.x, at.y)));\n"
          "}");
    int *numbers = counted(0), *result = counted(0);
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc padded = {CL_MEM_OBJECT_IMAGE2D, 20, 10, .image_row_pitch = 128}, plain = {CL_MEM_OBJECT_IMAGE2D, 20, 10};
    cl_mem from = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &padded, numbers, NULL);
    cl_mem to = clCreateImage(context, 0, &format, &plain, NULL, NULL);
    cl_sampler edge = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    size_t start[] = {0, 0, 0}, inside[] = {2, 3, 0}, whole[] = {20, 10, 1}, patch[] = {4, 2, 1}, pitch;
    OK(clEnqueueWriteImage(queue, from, CL_TRUE, inside, patch, 32, 0, numbers + 900, 0, NULL, NULL));
    int *view = clEnqueueMapImage(queue, from, CL_TRUE, CL_MAP_WRITE, start, patch, &pitch, NULL, 0, NULL, NULL, NULL);
    view[pitch / 4 + 1] = 4242;
    OK(clEnqueueUnmapMemObject(queue, from, view, 0, NULL, NULL));
    kernel = named("mirror");
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    OK(clSetKernelArg(kernel, 1, sizeof edge, &edge));
    OK(clSetKernelArg(kernel, 2, sizeof to, &to));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, whole, NULL, 0, NULL, NULL));
    OK(clEnqueueReadImage(queue, to, CL_TRUE, start, whole, 400, 0, result, 0, NULL, NULL));
    CHECK(result[0] == 19 && result[101] == 51 && result[119] == 4242 && result[318] == 900);

    cl_image_desc solid = {CL_MEM_OBJECT_IMAGE3D, 4, 2, 3};
    size_t cube[] = {4, 2, 3};
    cl_mem volume = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &solid, numbers, NULL);
    OK(clEnqueueCopyImage(queue, to, volume, inside, start, patch, 0, NULL, NULL));
    OK(clEnqueueReadImage(queue, volume, CL_TRUE, start, cube, 0, 0, result, 0, NULL, NULL));
    CHECK(result[23] == 23);
}

/* Drivers disagree on where the second layer lies, so only the first is checked. */
SCENARIO(layers) {
    open_queue();
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc spaced = {CL_MEM_OBJECT_IMAGE1D_ARRAY, 4, .image_array_size = 2, .image_slice_pitch = 64};
    cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &spaced, counted(100), NULL);
    size_t start[] = {0, 0, 0}, whole[] = {4, 2, 1};
    int *result = counted(300);
    OK(clEnqueueReadImage(queue, image, CL_TRUE, start, whole, 0, 0, result, 0, NULL, NULL));
    CHECK(result[3] == 103);
    OK(clEnqueueWriteImage(queue, image, CL_TRUE, start, whole, 0, 64, counted(200), 0, NULL, NULL));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, start, whole, 0, 0, result, 0, NULL, NULL));
    OK(clEnqueueReadImage(queue, image, CL_TRUE, start, whole, 0, 64, result, 0, NULL, NULL));
    CHECK(result[3] == 203);
}

/* Writes and reads a buffer of as many MiB as the second argument says, and shows the peak of its memory. */
SCENARIO(large) {
    size_t size = atol(arguments[2]) << 20;
    struct rusage usage;
    open_queue();
    unsigned char *bytes = malloc(size);
    for (size_t at = 0; at < size; at += 1 << 20) memset(bytes + at, at >> 20 & 15, 1 << 20);
    cl_mem memory = clCreateBuffer(context, 0, size, NULL, NULL);
    OK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, size, bytes, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, size, bytes, 0, NULL, NULL));
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss >> 10);
}

SCENARIO(noise) {
    open_queue();
    int *numbers = counted(0);
    for (int index = 0; index < N; index++) numbers[index] = mrand48();
    for (int round = 0; round < 20; round++) read_all(buffer(CL_MEM_COPY_HOST_PTR, numbers));
}

/* A driver may copy the gap after the last row too. */
SCENARIO(wide_gaps) {
    enum { PITCH = 16 << 20 };
    open_queue();
    char *pixels = calloc(2, PITCH);
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 16, 2, .image_row_pitch = PITCH};
    cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &description, pixels, NULL);
    OK(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[3]){0}, (size_t[]){16, 2, 1}, 0, 0, pixels, 0, NULL, NULL));
}

static void CL_CALLBACK context_gone(cl_context gone, void *unused) {}

/* The tracer lets go of each read's event in a call that is no wait. */
SCENARIO(results_without_a_wait) {
    open_queue();
    OK(clSetContextDestructorCallback(context, context_gone, NULL));
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    volatile int *numbers = counted(9);
    cl_uint references;
    OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, 4, (int *)numbers, 0, NULL, NULL));
    OK(clFlush(queue));
    while (*numbers) usleep(1000);
    usleep(50000);
    OK(clGetMemObjectInfo(memory, CL_MEM_REFERENCE_COUNT, sizeof references, &references, NULL));
    OK(clFinish(queue));
    OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, 4 * N, counted(9), 0, NULL, NULL));
    OK(clReleaseCommandQueue(queue));
}

/* While any user event is unset, the tracer does not wait long for a read that has yet to start. */
SCENARIO(slow_relay) {
    build("kernel void slow(global uint *x) { for (uint n = 1; n < 1 << 26; n++) x[0] = x[0] * x[0] + n; x[1] = 7; }");
    int *numbers = counted(100);
    cl_mem from = buffer(CL_MEM_COPY_HOST_PTR, numbers), to = buffer(0, NULL);
    cl_event unrelated = clCreateUserEvent(context, NULL);
    kernel = named("slow");
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, 8, numbers + 4, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, 4 * N, numbers, 0, NULL, NULL));
    int *result = read_all(to);
    CHECK(result[3] == 103 && result[5] == 7 && result[6] == 106);
    OK(clSetUserEventStatus(unrelated, CL_COMPLETE));
}

/* A read overtakes many that are held back, in its own queue or in another, and its result is overwritten at once. */
SCENARIO(overtaking_read) {
    open_queue();
    cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_command_queue held[] = {queue, loose}, passing[] = {clCreateCommandQueue(context, device, 0, NULL), loose};
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    for (int way = 0; way < 2; way++) {
        cl_event gate = clCreateUserEvent(context, NULL);
        int numbers[21];
        for (int index = 0; index < 20; index++)
            OK(clEnqueueReadBuffer(held[way], memory, CL_FALSE, 0, 4, numbers + index, 1, &gate, NULL));
        cl_event read;
        OK(clEnqueueReadBuffer(passing[way], memory, CL_FALSE, 0, 4, numbers + 20, 0, NULL, &read));
        OK(clWaitForEvents(1, &read));
        numbers[20] = -1;
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clFinish(held[way]));
    }
}

SCENARIO(queues_with_properties) {
    build(SOURCE);
    cl_queue_properties timed[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
    cl_mem numbers = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    cl_event added;
    cl_ulong end;
    add(clCreateCommandQueueWithProperties(context, device, timed, NULL), numbers, 10, 5, NULL, &added);
    OK(clWaitForEvents(1, &added) || clGetEventProfilingInfo(added, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    CHECK(queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    CHECK(read_all(numbers)[1] == 6);
}

/* Only the memory shows that the read has ended. After its queue's release, the program uses that again. */
SCENARIO(read_before_a_release) {
    build(SOURCE);
    cl_command_queue brief = clCreateCommandQueue(context, device, 0, NULL);
    static volatile int first;
    OK(clEnqueueReadBuffer(brief, buffer(CL_MEM_COPY_HOST_PTR, counted(7)), CL_FALSE, 0, 4, (int *)&first, 0, NULL, NULL));
    OK(clFlush(brief));
    while (first != 7) usleep(1000);
    /* The event ends after the read. */
    usleep(200000);
    OK(clReleaseCommandQueue(brief));
    first = -1;
    OK(clFinish(queue));
}

static void CL_CALLBACK ignore_context(cl_context gone, void *unused) {}

SCENARIO(filled_after_a_release) {
    build(SOURCE);
    OK(clSetContextDestructorCallback(context, ignore_context, NULL));
    cl_event gate = clCreateUserEvent(context, NULL);
    int *numbers = counted(0);
    OK(clEnqueueWriteBuffer(queue, buffer(0, NULL), CL_FALSE, 0, N * sizeof(int), numbers, 1, &gate, NULL));
    OK(clRetainContext(context) | clReleaseContext(context));
    count_from(numbers, 5);
    OK(clSetUserEventStatus(gate, CL_COMPLETE) | clFinish(queue));
}
