/* Programs that would notice if the tracer's events kept their buffers alive. */

static const cl_int pattern = 7;
static cl_int numbers[16];
static _Atomic int destroyed, is_reached;

static void CL_CALLBACK count_destroyed(cl_mem memory, void *unused) { destroyed++; }

static cl_mem watched_buffer(void) {
    cl_mem memory = clCreateBuffer(context, 0, sizeof numbers, NULL, NULL);
    OK(clSetMemObjectDestructorCallback(memory, count_destroyed, NULL));
    return memory;
}

static void await(_Atomic int *count, int wanted) {
    for (int round = 0; round < 20000 && *count < wanted; round++) usleep(1000);
    CHECK(*count == wanted);
}

static void transfer(int kind, cl_mem memory, cl_event *after, cl_event *event) {
    cl_uint count = after != NULL;
    if (kind == 0) OK(clEnqueueFillBuffer(queue, memory, &pattern, 4, 0, sizeof numbers, count, after, event));
    if (kind == 1) OK(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, sizeof numbers, numbers, count, after, event));
    if (kind == 2) OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, sizeof numbers, numbers, count, after, event));
    if (kind == 3) {
        void *mapped = clEnqueueMapBuffer(queue, memory, CL_FALSE, CL_MAP_READ, 0, sizeof numbers, count, after, NULL, NULL);
        OK(clEnqueueUnmapMemObject(queue, memory, mapped, 0, NULL, event));
    }
}

/* Releases each buffer before its command has run, and then waits for nothing but the destructor callback. */
SCENARIO(released_early) {
    open_queue();
    for (int kind = 0; kind < atoi(arguments[2]); kind++) {
        cl_mem memory = watched_buffer();
        cl_event gate = clCreateUserEvent(context, NULL);
        transfer(kind, memory, &gate, NULL);
        OK(clReleaseMemObject(memory));
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clFlush(queue));
        await(&destroyed, kind + 1);
    }
}

static void CL_CALLBACK release_buffer(cl_event event, cl_int status, void *memory) { clReleaseMemObject(memory); }

SCENARIO(released_in_callbacks) {
    open_queue();
    for (int round = 0; round < 100; round++) {
        cl_mem memory = watched_buffer();
        cl_event done;
        transfer(round % 3, memory, NULL, &done);
        OK(clSetEventCallback(done, CL_COMPLETE, release_buffer, memory));
        OK(clReleaseEvent(done));
        OK(clFlush(queue));
        await(&destroyed, round + 1);
    }
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void CL_CALLBACK take_the_lock(cl_event event, cl_int status, void *unused) {
    struct timespec limit = {time(NULL) + 5};
    is_reached = 1;
    CHECK(!pthread_mutex_timedlock(&lock, &limit));
    pthread_mutex_unlock(&lock);
}

/* A callback waits for the main thread, while that makes calls which do not wait. */
SCENARIO(beside_a_callback) {
    cl_event filled, read;
    cl_int status;
    open_queue();
    cl_mem memory = watched_buffer(), spare = watched_buffer();
    cl_event gate = clCreateUserEvent(context, NULL);
    pthread_mutex_lock(&lock);
    transfer(0, memory, &gate, &filled);
    transfer(2, memory, NULL, &read);
    OK(clSetEventCallback(filled, CL_COMPLETE, take_the_lock, NULL));
    OK(clFlush(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    await(&is_reached, 1);
    OK(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    OK(clReleaseMemObject(spare));
    pthread_mutex_unlock(&lock);
    OK(clFinish(queue));
}

/* Ends as abruptly as it can once the wait has returned. */
SCENARIO(killed_after_a_wait) {
    open_queue();
    cl_mem memory = watched_buffer();
    for (int round = 0; round < 200; round++) transfer(0, memory, NULL, NULL);
    OK(clFinish(queue));
    _exit(0);
}

static void CL_CALLBACK show_status(cl_event event, cl_int status, void *unused) { SHOW(status); }

/* Releases a user event without setting it. Behind it are a transfer and a launch with a callback; a read waits elsewhere. */
SCENARIO(abandoned_gate) {
    cl_event launch;
    alarm(30);
    open_kernel();
    cl_mem memory = watched_buffer(), other = watched_buffer();
    cl_event abandoned = clCreateUserEvent(context, NULL), gate = clCreateUserEvent(context, NULL);
    transfer(atoi(arguments[2]), memory, &abandoned, NULL);
    OK(clReleaseMemObject(memory));
    OK(clSetKernelArg(kernel, 0, sizeof other, &other));
    OK(clEnqueueTask(queue, kernel, 1, &abandoned, &launch));
    OK(clSetEventCallback(launch, CL_COMPLETE, show_status, NULL));
    queue = clCreateCommandQueue(context, device, 0, NULL);
    transfer(2, other, &gate, NULL);
    OK(clReleaseEvent(abandoned));
    await(&destroyed, 1);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

static void CL_CALLBACK free_shared(cl_event event, cl_int status, void *shared) {
    clSVMFree(context, shared);
    puts("freed");
}

SCENARIO(freed_behind_an_abandoned_gate) {
    cl_event read;
    alarm(30);
    open_queue();
    void *shared = clSVMAlloc(context, 0, sizeof numbers, 0);
    cl_event abandoned = clCreateUserEvent(context, NULL);
    OK(clEnqueueReadBuffer(queue, watched_buffer(), CL_FALSE, 0, sizeof numbers, shared, 1, &abandoned, &read));
    OK(clSetEventCallback(read, CL_COMPLETE, free_shared, shared));
    OK(clReleaseEvent(abandoned));
}

SCENARIO(counted_after_a_wait) {
    int wrong = 0;
    static char bytes[1 << 16];
    open_queue();
    cl_mem memory = clCreateBuffer(context, 0, sizeof bytes, NULL, NULL);
    for (int round = 0; round < 20000; round++) {
        cl_event event;
        cl_uint count;
        OK(clEnqueueWriteBuffer(queue, memory, CL_FALSE, 0, round % 2 ? 64 : sizeof bytes, bytes, 0, NULL, &event));
        OK(clWaitForEvents(1, &event));
        OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof count, &count, NULL));
        wrong += count != 1;
        OK(clReleaseEvent(event));
    }
    SHOW(wrong);
}

static void CL_CALLBACK count_ended(cl_event event, cl_int status, void *unused) { is_reached++; }

static cl_device_id part;
static cl_context own_context;

static cl_uint references(void) {
    cl_uint count;
    OK(clGetDeviceInfo(part, CL_DEVICE_REFERENCE_COUNT, sizeof count, &count, NULL));
    return count;
}

static void CL_CALLBACK release_part(cl_event event, cl_int status, void *own_queue) {
    cl_uint before = references();
    for (int round = 0; round < 2; round++) {
        OK(clRetainDevice(part));
        OK(clReleaseDevice(part));
        CHECK(references() == before);
    }
    OK(clReleaseCommandQueue(own_queue));
    OK(clReleaseContext(own_context));
    OK(clReleaseDevice(part));
    is_reached++;
}

static cl_command_queue open_part(void) {
    cl_device_partition_property one[] = {CL_DEVICE_PARTITION_BY_COUNTS, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
    open_queue();
    OK(clCreateSubDevices(device, one, 1, &part, NULL));
    own_context = clCreateContext(NULL, 1, &part, NULL, NULL, NULL);
    return clCreateCommandQueue(own_context, part, 0, NULL);
}

static void CL_CALLBACK release_owners(cl_event event, cl_int status, void *own_queue) {
    OK(clReleaseCommandQueue(own_queue));
    OK(clReleaseContext(own_context));
    is_reached++;
}

/* The sub-device's command has ended, which only a callback has told, and another callback releases what holds it. */
SCENARIO(sub_device_released_in_a_callback) {
    cl_event event;
    cl_command_queue own_queue = open_part();
    if (arguments[2]) OK(clReleaseDevice(part));
    OK(clEnqueueMarkerWithWaitList(own_queue, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, count_ended, NULL));
    OK(clFlush(own_queue));
    await(&is_reached, 1);
    /* The driver's thread lets go of the event after the callback. */
    usleep(200000);
    OK(clReleaseEvent(event));
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    OK(clSetEventCallback(event, CL_COMPLETE, arguments[2] ? release_owners : release_part, own_queue));
    OK(clFlush(queue));
    await(&is_reached, 2);
    OK(clFinish(queue));
}

static void CL_CALLBACK drain(cl_context gone, void *unused) {
    transfer(2, clCreateBuffer(context, 0, sizeof numbers, NULL, NULL), NULL, NULL);
    OK(clFinish(queue));
    is_reached++;
}

/* Before version 7, PoCL lets no context be released during this callback. */
SCENARIO(sub_device_beside_a_destructor) {
    alarm(30);
    OK(clReleaseCommandQueue(open_part()));
    OK(clSetContextDestructorCallback(own_context, drain, NULL));
    OK(clReleaseContext(own_context));
    await(&is_reached, 1);
}

/* The sub-device's read has ended, but no call has told the program so. */
SCENARIO(sub_device_released_unwaited) {
    static int given = 7;
    static volatile int read;
    cl_command_queue own_queue = open_part();
    if (arguments[2]) OK(clReleaseDevice(part));
    cl_mem memory = clCreateBuffer(own_context, CL_MEM_COPY_HOST_PTR, sizeof given, &given, NULL);
    OK(clEnqueueReadBuffer(own_queue, memory, CL_FALSE, 0, sizeof read, (int *)&read, 0, NULL, NULL));
    OK(clFlush(own_queue));
    while (read != given) usleep(1000);
    /* The driver's thread lets go of the event after the read. */
    usleep(200000);
    OK(clReleaseMemObject(memory));
    OK(clReleaseCommandQueue(own_queue));
    OK(clReleaseContext(own_context));
    if (!arguments[2]) OK(clReleaseDevice(part));
    OK(clFinish(queue));
}

static void *look_up(const char *name) { return clGetExtensionFunctionAddressForPlatform(platform, name); }

/* A command buffer holds the released queue, and gives it a command only afterwards. */
SCENARIO(sub_device_held_by_a_command_buffer) {
    void *(*create)(cl_uint, void *, void *, void *) = look_up("clCreateCommandBufferKHR");
    cl_int (*barrier)(void *, void *, void *, cl_uint, void *, void *, void *) = look_up("clCommandBarrierWithWaitListKHR");
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, void *) = look_up("clEnqueueCommandBufferKHR");
    cl_int (*finalize)(void *) = look_up("clFinalizeCommandBufferKHR"), (*release)(void *) = look_up("clReleaseCommandBufferKHR");
    cl_command_queue own_queue = open_part();
    void *commands = create(1, &own_queue, NULL, NULL);
    OK(barrier(commands, NULL, NULL, 0, NULL, NULL, NULL) | finalize(commands));
    OK(clReleaseDevice(part) | clReleaseCommandQueue(own_queue));
    cl_event gate = clCreateUserEvent(own_context, NULL);
    OK(enqueue(0, NULL, commands, 1, &gate, NULL));
    OK(release(commands) | clReleaseContext(own_context));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    /* The driver's thread lets go of the event after the command. */
    usleep(200000);
    OK(clReleaseEvent(gate) | clFinish(queue));
}

static void CL_CALLBACK count_gone(cl_context gone, void *unused) { destroyed++; }

static void open_watched_queue(void) {
    open_queue();
    own_context = context;
    OK(clSetContextDestructorCallback(context, count_gone, NULL));
}

/* A callback lets go of a queue and its context while a command still waits, and the program calls OpenCL no more. */
SCENARIO(context_released_in_a_callback) {
    cl_event first;
    open_watched_queue();
    cl_mem memory = clCreateBuffer(context, 0, sizeof numbers, NULL, NULL);
    cl_event gates[] = {clCreateUserEvent(context, NULL), clCreateUserEvent(context, NULL)};
    transfer(0, memory, &gates[0], &first);
    transfer(2, memory, &gates[1], NULL);
    OK(clSetEventCallback(first, CL_COMPLETE, release_owners, queue));
    OK(clReleaseEvent(first) | clReleaseMemObject(memory) | clFlush(queue));
    OK(clSetUserEventStatus(gates[0], CL_COMPLETE) | clReleaseEvent(gates[0]));
    await(&is_reached, 1);
    usleep(50000);
    OK(clSetUserEventStatus(gates[1], CL_COMPLETE) | clReleaseEvent(gates[1]));
    await(&destroyed, 1);
}

static void CL_CALLBACK release_queue(cl_event event, cl_int status, void *unused) { OK(clReleaseCommandQueue(queue)); }

/* A command never ends, and a driver without threads leaves nothing that would keep the process alive. */
SCENARIO(main_thread_ends_first) {
    open_watched_queue();
    cl_event never = clCreateUserEvent(context, NULL), told = clCreateUserEvent(context, NULL);
    transfer(2, clCreateBuffer(context, 0, sizeof numbers, NULL, NULL), &never, NULL);
    OK(clSetEventCallback(told, CL_COMPLETE, release_queue, NULL) | clSetUserEventStatus(told, CL_COMPLETE));
    pthread_exit(NULL);
}

static void *finish(void *idle_queue) {
    is_reached++;
    OK(clFinish(idle_queue));
    return NULL;
}

/* Another thread's wait is collecting the queue's many ended commands, and will put back the last one. */
SCENARIO(context_released_during_a_collection) {
    cl_event event;
    pthread_t other;
    open_queue();
    cl_command_queue idle_queue = queue;
    open_watched_queue();
    cl_event gates[] = {clCreateUserEvent(context, NULL), clCreateUserEvent(context, NULL)};
    for (int round = 0; round < 10000; round++) OK(clEnqueueMarkerWithWaitList(queue, 1, &gates[0], NULL));
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gates[0], &event));
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gates[1], NULL));
    OK(clSetEventCallback(event, CL_COMPLETE, count_ended, NULL) | clReleaseEvent(event) | clFlush(queue));
    OK(clSetUserEventStatus(gates[0], CL_COMPLETE) | clReleaseEvent(gates[0]));
    await(&is_reached, 1);
    CHECK(!pthread_create(&other, NULL, finish, idle_queue));
    while (is_reached < 2) usleep(100);
    usleep(200);
    OK(clReleaseCommandQueue(queue) | clReleaseContext(context));
    CHECK(!pthread_join(other, NULL));
    OK(clSetUserEventStatus(gates[1], CL_COMPLETE) | clReleaseEvent(gates[1]));
    await(&destroyed, 1);
}
