/* Commands that wait for a user event. */

/* Only for a driver whose blocking write returns once it has copied the data. */
SCENARIO(early_write) {
    open_queue();
    cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    int *numbers = counted(100);
    cl_mem first = buffer(0, NULL), second = buffer(0, NULL), unheld = buffer(0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueWriteBuffer(queue, first, CL_TRUE, 0, 16, numbers, 1, &gate, NULL));
    count_from(numbers, 200);
    OK(clEnqueueWriteBuffer(queue, second, CL_TRUE, 0, 16, numbers, 1, &gate, NULL));
    count_from(numbers, 300);
    OK(clEnqueueWriteBuffer(loose, unheld, CL_TRUE, 0, 4 * N, numbers, 0, NULL, NULL));
    count_from(numbers, 400);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    CHECK(read_all(first)[1] == 101 && read_all(second)[1] == 201 && read_all(unheld)[1] == 301);
}

SCENARIO(late_unmap) {
    open_queue();
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    for (int is_listed = 0; is_listed < 2; is_listed++) {
        cl_event gate = clCreateUserEvent(context, NULL);
        int *view = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_WRITE, 0, 4 * N, 0, NULL, NULL, NULL);
        if (!is_listed) OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
        OK(clEnqueueUnmapMemObject(queue, memory, view, is_listed, is_listed ? &gate : NULL, NULL));
        count_from(view, 40 + is_listed);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        CHECK(read_all(memory)[1] == 41 + is_listed);
    }
}

/* The unmap is enqueued before the map has started. */
SCENARIO(late_map) {
    open_queue();
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    cl_event first = clCreateUserEvent(context, NULL), second = clCreateUserEvent(context, NULL), mapped;
    int *view = clEnqueueMapBuffer(queue, memory, CL_FALSE, CL_MAP_WRITE, 0, 4 * N, 1, &first, &mapped, NULL);
    OK(clEnqueueUnmapMemObject(queue, memory, view, 1, &second, NULL));
    OK(clSetUserEventStatus(first, CL_COMPLETE));
    OK(clWaitForEvents(1, &mapped));
    view[1] = 40;
    OK(clSetUserEventStatus(second, CL_COMPLETE));
    CHECK(read_all(memory)[1] == 40);
}

static cl_event shared_gate;
static cl_mem written;
static int *late_numbers;

static void *write_or_fill(void *index) {
    if (index) {
        usleep(200000);
        count_from(late_numbers, 55);
        OK(clSetUserEventStatus(shared_gate, CL_COMPLETE));
    } else {
        OK(clEnqueueWriteBuffer(queue, written, CL_TRUE, 0, 4 * N, late_numbers, 1, &shared_gate, NULL));
    }
    return NULL;
}

/* One thread fills the memory of a write in which another is blocked. */
SCENARIO(blocked_write) {
    open_queue();
    shared_gate = clCreateUserEvent(context, NULL);
    written = buffer(0, NULL);
    late_numbers = counted(0);
    in_threads(2, write_or_fill);
    CHECK(read_all(written)[1] == 56);
}

/* The second argument says how the read is held back. What it reads is written meanwhile, and again after it. */
SCENARIO(overtaken_read) {
    open_queue();
    const char *way = arguments[2];
    cl_command_queue_properties order = strcmp(way, "queue") ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0;
    cl_command_queue held = clCreateCommandQueue(context, device, order, NULL);
    int *result = counted(0), nine = 9, is_listed = !strcmp(way, "list");
    cl_mem memory = buffer(0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), marked, read;
    OK(clEnqueueMarkerWithWaitList(held, 1, &gate, &marked));
    if (!strcmp(way, "barrier")) OK(clEnqueueBarrierWithWaitList(held, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(held, memory, CL_FALSE, 0, 32, result, is_listed, is_listed ? &marked : NULL, &read));
    OK(clEnqueueFillBuffer(held, memory, &nine, 4, 0, 32, 1, &read, NULL));
    OK(clEnqueueWriteBuffer(is_listed ? held : queue, memory, CL_FALSE, 0, 20, counted(70), 0, NULL, &marked));
    OK(clWaitForEvents(1, &marked));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(held));
    CHECK(result[1] == 71);
}

/* The second write never runs. */
SCENARIO(cancelled_write) {
    open_queue();
    cl_command_queue doomed = clCreateCommandQueue(context, device, 0, NULL);
    cl_mem memory = buffer(0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), write;
    OK(clEnqueueWriteBuffer(queue, memory, CL_TRUE, 0, 40, counted(0), 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(doomed, memory, CL_FALSE, 0, 4 * N, counted(50), 1, &gate, &write));
    OK(clSetUserEventStatus(gate, -1));
    CHECK(clWaitForEvents(1, &write) != CL_SUCCESS);
    CHECK(read_all(memory)[1] == 1);
}

static cl_event doomed_gate, doomed_read;
static _Atomic int polls;

/* The polls are few, since each is replayed. */
static void *cancel_or_watch(void *index) {
    cl_int status = CL_QUEUED;
    while (index && !polls) continue;
    if (index) OK(clSetUserEventStatus(doomed_gate, -1));
    while (!index && status > CL_COMPLETE && polls++ < 100) OK(clGetEventInfo(doomed_read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return NULL;
}

SCENARIO(reads_cancelled_by_another_thread) {
    static cl_int untouched = 77;
    open_queue();
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    for (int round = 0; round < 300; round++) {
        doomed_gate = clCreateUserEvent(context, NULL), polls = 0;
        OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, 4, &untouched, 1, &doomed_gate, &doomed_read));
        OK(clFlush(queue));
        in_threads(2, cancel_or_watch);
        OK(clFinish(queue));
    }
    CHECK(untouched == 77);
}

/* Some drivers run a command that only follows a cancelled one in its queue. */
SCENARIO(after_a_cancelled_write) {
    open_queue();
    cl_mem memory = buffer(0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueWriteBuffer(queue, buffer(0, NULL), CL_FALSE, 0, 4, counted(0), 1, &gate, NULL));
    OK(clEnqueueFillBuffer(queue, memory, &(int){9}, 4, 0, 40, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, -1));
    CHECK(read_all(memory)[1] == 9);
}

static volatile int given_back;

static void CL_CALLBACK give_back(cl_mem gone, void *unused) { given_back = 1; }

/* A launch is enqueued behind an event that has failed: a user event, or with a second argument that of a command
 * which only followed a cancelled one. Another launch follows it. */
SCENARIO(enqueued_after_a_failure) {
    build(SOURCE);
    cl_command_queue abandoned = clCreateCommandQueue(context, device, 0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), failed = gate;
    if (arguments[2]) add(abandoned, buffer(0, NULL), 1, 1, &gate, NULL);
    if (arguments[2]) add(abandoned, buffer(0, NULL), 1, 1, NULL, &failed);
    OK(clSetUserEventStatus(gate, -1));
    add(abandoned, buffer(0, NULL), 1, 1, &failed, NULL);
    add(abandoned, buffer(0, NULL), 1, 1, NULL, NULL);
    cl_mem lent = buffer(CL_MEM_USE_HOST_PTR, counted(0));
    OK(clSetMemObjectDestructorCallback(lent, give_back, NULL));
    OK(clReleaseMemObject(lent));
    CHECK(read_all(buffer(CL_MEM_COPY_HOST_PTR, counted(5)))[1] == 6);
}

/* The second argument says whether the event fails before or after the first launch is enqueued. */
SCENARIO(cancelled_launch) {
    build(SOURCE);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    cl_event gate = clCreateUserEvent(context, NULL), kept;
    int is_early = !strcmp(arguments[2], "before");
    if (is_early) OK(clSetUserEventStatus(gate, -1));
    add(queue, memory, N, 1, &gate, &kept);
    if (!is_early) OK(clSetUserEventStatus(gate, -1));
    add(queue, memory, N, 10, NULL, NULL);
    CHECK(read_all(memory)[1] == 11);
}

/* The user event is never set. With a second argument the host changes a buffer unseen, so that a replay differs. */
SCENARIO(unset_gate) {
    open_queue();
    int *numbers = counted(0);
    cl_mem lent = buffer(CL_MEM_USE_HOST_PTR, numbers);
    cl_event gate = clCreateUserEvent(context, NULL), filled;
    for (int round = 0; round < 3; round++) {
        cl_command_queue held = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        OK(clEnqueueFillBuffer(held, buffer(0, NULL), &round, 4, 0, 40, 1, &gate, &filled));
        OK(clEnqueueBarrierWithWaitList(held, 0, NULL, NULL));
        OK(clEnqueueFillBuffer(held, buffer(0, NULL), &round, 4, 0, 40, 0, NULL, NULL));
        OK(clFlush(held));
    }
    if (arguments[2]) numbers[1] = 7;
    read_all(lent);
}

/* Only for a device whose groups hold at most 64 work-items. */
SCENARIO(refused_launch) {
    build(SOURCE);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    cl_event gate = clCreateUserEvent(context, NULL);
    kernel = named("square");
    for (int index = 0; index < 2; index++) OK(clSetKernelArg(kernel, index, sizeof memory, &memory));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){128}, &(size_t){128}, 1, &gate, NULL));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){128}, &(size_t){64}, 1, &gate, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

/* Lent memory is used again once its destructor has been called. All that time, another queue is held back. The
 * launch may wait for a "failed" event, or come when a command that did so has been "cancelled". */
SCENARIO(lent_twice) {
    build("kernel void slow(global uint *x, global uint *y) {\n"
          "    for (uint n = 1; n < 1 << 24; n++) y[0] = y[0] * y[0] + n;\n"
          "    y[1] = x[y[0] % 2];\n"
          "}");
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(clCreateCommandQueue(context, device, 0, NULL), 1, &gate, NULL));
    int *numbers = counted(100);
    cl_mem lent = buffer(CL_MEM_USE_HOST_PTR, numbers), result = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    OK(clSetMemObjectDestructorCallback(lent, give_back, NULL));
    kernel = named("slow");
    OK(clSetKernelArg(kernel, 0, sizeof lent, &lent));
    OK(clSetKernelArg(kernel, 1, sizeof result, &result));
    cl_event before = clCreateUserEvent(context, NULL);
    OK(clSetUserEventStatus(before, arguments[2] ? -1 : CL_COMPLETE));
    int waits = !arguments[2] || strcmp(arguments[2], "cancelled");
    if (!waits) {
        cl_event both[] = {before, clCreateUserEvent(context, NULL)}, kept;
        OK(clEnqueueMarkerWithWaitList(queue, 2, both, &kept));
        OK(clSetUserEventStatus(both[1], -1));
    }
    OK(clEnqueueTask(queue, kernel, waits, waits ? &before : NULL, NULL));
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(lent));
    OK(clFlush(queue));
    while (!given_back) usleep(1000);
    count_from(numbers, 200);
    buffer(CL_MEM_USE_HOST_PTR, numbers);
    CHECK(read_all(result)[1] / 100 == 1);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

/* A migration, or with a second argument a free. */
SCENARIO(late_list) {
    open_queue();
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(3));
    cl_event gate = clCreateUserEvent(context, NULL);
    void *shared = clSVMAlloc(context, 0, 4, 0);
    if (arguments[2]) OK(clEnqueueSVMFree(queue, 1, &shared, NULL, NULL, 1, &gate, NULL));
    else OK(clEnqueueMigrateMemObjects(queue, 1, &memory, 0, 1, &gate, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(read_all(memory)[0] == 3);
}

/* A held map feeds a write. The second argument is the map's flags, and a third puts the buffer in host memory. */
SCENARIO(out_of_a_late_map) {
    open_queue();
    cl_mem from = buffer(arguments[3] ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR, counted(0)), to = buffer(0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueFillBuffer(queue, from, &(int){7}, 4, 0, 4 * N, 1, &gate, NULL));
    int *view = clEnqueueMapBuffer(queue, from, CL_FALSE, atoi(arguments[2]), 0, 4 * N, 0, NULL, NULL, NULL);
    OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, 4 * N, view, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(read_all(to)[1] == 7);
}

SCENARIO(copied_out_of_a_late_map) {
    open_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    int *view = clEnqueueMapBuffer(queue, buffer(CL_MEM_COPY_HOST_PTR, counted(0)), CL_FALSE, CL_MAP_READ, 0, 64, 1, &gate, NULL, NULL);
    OK(clEnqueueSVMMemcpy(queue, CL_FALSE, counted(0), view, 64, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

SCENARIO(late_into_a_mapped_image) {
    open_queue();
    size_t origin[3] = {0}, region[] = {4, 1, 1}, pitch;
    cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_RGBA, CL_SIGNED_INT32},
                                 &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, 1}, NULL, NULL);
    int *view = clEnqueueMapImage(queue, image, CL_TRUE, CL_MAP_WRITE, origin, region, &pitch, NULL, 0, NULL, NULL, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueReadBuffer(queue, buffer(CL_MEM_COPY_HOST_PTR, counted(0)), CL_FALSE, 0, 64, view, 1, &gate, NULL));
    OK(clEnqueueUnmapMemObject(queue, image, view, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}
