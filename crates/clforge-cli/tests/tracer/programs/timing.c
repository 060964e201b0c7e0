/* What a program can see of device timing, on a real driver. */

static cl_mem buffer;
static const cl_int pattern = 7;

static cl_event fill(cl_command_queue on, cl_event *after, int wants_event) {
    cl_event event = NULL;
    if (!buffer) CHECK(buffer = clCreateBuffer(context, 0, 1 << 16, NULL, NULL));
    OK(clEnqueueFillBuffer(on, buffer, &pattern, 4, 0, 1 << 16, after != NULL, after, wants_event ? &event : NULL));
    return event;
}

static cl_uint references(cl_int (*query)(), void *object, cl_uint name) {
    cl_uint count;
    OK(query(object, name, sizeof count, &count, NULL));
    return count;
}

/* The driver's threads let go of an ended command a moment after the program can go on. */
static void settle(cl_command_queue on) {
    OK(clFinish(on));
    usleep(100000);
}

/* Unlike a wait, this does not make the tracer collect. */
static void await(cl_event event) {
    cl_int status;
    OK(clFlush(queue));
    do OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, &status, NULL));
    while (status != CL_COMPLETE && !usleep(10));
}

static void describe(cl_command_queue which) {
    cl_ulong flags, list[8] = {0}, time = 1;
    size_t size = 99;
    OK(clGetCommandQueueInfo(which, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    SHOW(flags);
    SHOW(clGetCommandQueueInfo(which, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size));
    printf("%zu: %lx %lx %lx\n", size, list[0], list[1], list[2]);

    cl_event gate = clCreateUserEvent(context, NULL), event = fill(which, &gate, 1);
    SHOW(references(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    fill(which, &event, 0);
    settle(which);
    SHOW(references(clGetEventInfo, event, CL_EVENT_REFERENCE_COUNT));
    SHOW(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL));
    SHOW(time == 1);
    OK(clReleaseEvent(event));
    OK(clReleaseEvent(gate));
    SHOW(references(clGetCommandQueueInfo, which, CL_QUEUE_REFERENCE_COUNT));
    SHOW(references(clGetMemObjectInfo, buffer, CL_MEM_REFERENCE_COUNT));
    OK(clReleaseCommandQueue(which));
    SHOW(references(clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT));
}

SCENARIO(questions) {
    cl_int status;
    open_queue();
    describe(queue);
    describe(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    describe(clCreateCommandQueueWithProperties(context, device, NULL, NULL));
    describe(clCreateCommandQueueWithProperties(context, device, (cl_ulong[]){CL_QUEUE_PROPERTIES, 0, 0}, NULL));
    SHOW((clCreateCommandQueueWithProperties(context, device, (cl_ulong[]){0x9999, 0, 0}, &status), status));
}

SCENARIO(changed_queue) {
    open_queue();
    for (int enable = 0; enable < 2; enable++) {
        cl_command_queue changed = clCreateCommandQueue(context, device, enable ? 0 : CL_QUEUE_PROFILING_ENABLE, NULL);
        cl_ulong flags = -1;
        SHOW(clSetCommandQueueProperty(changed, CL_QUEUE_PROFILING_ENABLE, enable, &flags));
        SHOW(flags);
        OK(clGetCommandQueueInfo(changed, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
        SHOW(flags);
    }
}

static _Atomic cl_int answer_in_callback = 1;

static void CL_CALLBACK ask_for_time(cl_event event, cl_int status, void *other) {
    cl_ulong time;
    answer_in_callback = clGetEventProfilingInfo(other, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
}

SCENARIO(first_question_in_a_callback) {
    open_queue();
    cl_event ended = fill(queue, NULL, 1);
    OK(clWaitForEvents(1, &ended));
    OK(clSetEventCallback(fill(queue, NULL, 1), CL_COMPLETE, ask_for_time, ended));
    OK(clFinish(queue));
    while (answer_in_callback == 1) usleep(1000);
    SHOW(answer_in_callback);
    settle(queue);
}

SCENARIO(empty_list) {
    open_queue();
    describe(clCreateCommandQueueWithProperties(context, device, (cl_ulong[]){0}, NULL));
}

static void *enqueue_and_release(void *unused) {
    for (int round = 0; round < 300; round++) {
        cl_event event = fill(queue, NULL, round % 2);
        if (event) OK(clReleaseEvent(event));
        if (round % 100 == 0) OK(clFinish(queue));
    }
    return NULL;
}

SCENARIO(many_threads) {
    open_queue();
    fill(queue, NULL, 0);
    in_threads(8, enqueue_and_release);
    settle(queue);
    /* Each event that is left keeps its queue alive. */
    SHOW(references(clGetCommandQueueInfo, queue, CL_QUEUE_REFERENCE_COUNT));
}

/* It only asks about its events, and is killed if there is a second argument. */
SCENARIO(never_waits) {
    open_queue();
    for (int round = 0; round < 3000; round++) {
        cl_event event = fill(queue, NULL, 1);
        await(event);
        OK(clReleaseEvent(event));
    }
    if (arguments[2]) raise(SIGKILL);
}

SCENARIO(own_profile) {
    open_queue();
    queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    for (int round = 0; round < 5; round++) {
        cl_ulong start, end;
        cl_event event = fill(queue, NULL, 1);
        OK(clWaitForEvents(1, &event));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, 8, &start, NULL));
        OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &end, NULL));
        printf("%lu\n", end - start);
    }
}

/* One command ends unobserved before the exit, and one never starts. */
SCENARIO(no_wait) {
    open_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    await(fill(queue, NULL, 1));
    fill(queue, &gate, 0);
}

SCENARIO(held_until_input) {
    open_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    fill(queue, &gate, 0);
    getchar();
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
}

SCENARIO(in_order) {
    open_queue();
    for (int round = 0; round < 50; round++) fill(queue, NULL, 0);
    OK(clFinish(queue));
}

/* The second command succeeds, although the first has failed. */
SCENARIO(after_a_failure) {
    open_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    fill(queue, &gate, 0);
    OK(clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES));
    usleep(100000);
    fill(queue, NULL, 0);
    clFinish(queue);
}

/* The second command succeeds, although the first never starts. */
SCENARIO(out_of_order) {
    open_queue();
    cl_ulong properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
    CHECK(queue = clCreateCommandQueueWithProperties(context, device, properties, NULL));
    cl_event gate = clCreateUserEvent(context, NULL), second;
    fill(queue, &gate, 0);
    CHECK(buffer = clCreateBuffer(context, 0, 1 << 16, NULL, NULL));
    second = fill(queue, NULL, 1);
    OK(clWaitForEvents(1, &second));
}

static void leave(int signal) { exit(0); }

/* The driver faults on the argument, and so the handler runs in the middle of the call. */
SCENARIO(exit_in_the_driver) {
    open_kernel();
    await(fill(queue, NULL, 1));
    signal(SIGSEGV, leave);
    clSetKernelArg(kernel, 0, sizeof buffer, (void *)8);
    CHECK(!"the driver reads the argument");
}

static _Atomic int is_counting = 1;
static cl_event waiting;
static cl_uint expected;

/* Each question makes the tracer poll the events that it holds, the other thread's too. */
static void *count_or_poll(void *index) {
    if (index) {
        while (is_counting) references(clGetContextInfo, context, CL_CONTEXT_REFERENCE_COUNT);
        return NULL;
    }
    int wrong = 0;
    for (int round = 0; round < 300; round++, usleep(100))
        wrong += references(clGetEventInfo, waiting, CL_EVENT_REFERENCE_COUNT) != expected;
    is_counting = 0;
    SHOW(wrong);
    return NULL;
}

SCENARIO(count_while_polled) {
    open_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    static cl_int result;
    fill(queue, &gate, 0);
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof result, &result, 0, NULL, &waiting));
    for (int more = 0; more < 50; more++) fill(queue, NULL, 0);
    expected = references(clGetEventInfo, waiting, CL_EVENT_REFERENCE_COUNT);
    SHOW(expected);
    in_threads(2, count_or_poll);
}

static _Atomic int is_destroyed;
static void destroyed(cl_context which, void *unused) { is_destroyed = 1; }

/* Lets go of everything while a command is still to run, and calls OpenCL no more. */
SCENARIO(await_destructor) {
    const char *source = "kernel void slow(global volatile int *x) { for (int n = 0; n < 50000000; n++) *x = n; }";
    open_queue();
    OK(clSetContextDestructorCallback(context, destroyed, NULL));
    program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    kernel = clCreateKernel(program, "slow", NULL);
    buffer = clCreateBuffer(context, 0, 4, NULL, NULL);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    static cl_int result;
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof result, &result, 0, NULL, NULL));
    OK(clReleaseKernel(kernel) | clReleaseProgram(program) | clReleaseMemObject(buffer));
    OK(clReleaseCommandQueue(queue) | clReleaseContext(context));
    for (int round = 0; round < 2000 && !is_destroyed; round++) usleep(10000);
    SHOW(is_destroyed);
    _exit(0);
}

static volatile int is_context_gone;

static void CL_CALLBACK note_context_gone(cl_context gone, void *unused) {
    (void)gone, (void)unused;
    is_context_gone = 1;
}

/* An event that nobody releases would keep the context alive. */
SCENARIO(refused_wait_list) {
    cl_event none = NULL;
    int value;
    open_queue();
    cl_mem buffer = clCreateBuffer(context, 0, sizeof value, NULL, NULL);
    OK(clSetContextDestructorCallback(context, note_context_gone, NULL));
    SHOW(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 1, &none, NULL));
    OK(clReleaseMemObject(buffer) | clReleaseCommandQueue(queue) | clReleaseContext(context));
    for (int waits = 0; waits < 500 && !is_context_gone; waits++) usleep(10000);
    SHOW(is_context_gone);
}

static void *open_at_input(void *gate) {
    getchar();
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

SCENARIO(waits_until_input) {
    pthread_t thread;
    open_queue();
    cl_event gate = clCreateUserEvent(context, NULL);
    CHECK(!pthread_create(&thread, NULL, open_at_input, gate));
    OK(clWaitForEvents(1, &gate));
    pthread_join(thread, NULL);
}

static void *fill_and_open(void *gate) {
    usleep(100000);
    await(fill(queue, NULL, 1));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    return NULL;
}

/* The second argument says which call is the tracer's last chance to collect. */
SCENARIO(killed_after) {
    cl_int value;
    open_queue();
    fill(queue, NULL, 0);
    OK(clFinish(queue));
    if (!strcmp(arguments[2], "gate")) {
        pthread_t thread;
        cl_event gate = clCreateUserEvent(context, NULL);
        CHECK(!pthread_create(&thread, NULL, fill_and_open, gate));
        OK(clWaitForEvents(1, &gate));
        _exit(0);
    }
    await(fill(queue, NULL, 1));
    if (!strcmp(arguments[2], "finish")) OK(clFinish(queue));
    else if (!strcmp(arguments[2], "release")) OK(clReleaseMemObject(buffer));
    else OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    _exit(0);
}
