/* Programs whose callbacks PoCL, before version 7, runs under the lock of a read that has ended. */

static cl_int given[16] = {7}, results[2][16];
static cl_mem memory;
static cl_event first_gate, second_gate;

static cl_event read_after(cl_event gate, cl_mem source, cl_int *result) {
    cl_event event;
    OK(clEnqueueReadBuffer(queue, source, CL_FALSE, 0, sizeof given, result, 1, &gate, &event));
    return event;
}

static void start(void) {
    alarm(30);
    open_kernel();
    memory = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof given, given, NULL);
    first_gate = clCreateUserEvent(context, NULL);
    second_gate = clCreateUserEvent(context, NULL);
}

/* The callback is for the stage in the second argument, of the second of two reads. */
static void call_back_behind_a_read(void(CL_CALLBACK *callback)(cl_event, cl_int, void *), void *data) {
    cl_event first = read_after(first_gate, memory, results[0]);
    OK(clSetEventCallback(read_after(first, memory, results[1]), atoi(arguments[2]), callback, data));
}

static void finish(void) {
    OK(clSetUserEventStatus(first_gate, CL_COMPLETE));
    OK(clWaitForEvents(1, &second_gate) | clFinish(queue));
}

static void CL_CALLBACK fill_and_open(cl_event event, cl_int status, void *number) {
    *(cl_int *)number = 21;
    OK(clSetUserEventStatus(second_gate, CL_COMPLETE));
}

SCENARIO(result_changed) {
    start();
    call_back_behind_a_read(fill_and_open, results[0]);
    finish();
    CHECK(results[0][0] == 21 && results[1][0] == 7);
}

SCENARIO(input_of_a_launch_changed) {
    start();
    cl_int *shared = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, sizeof *shared, 0);
    *shared = 1;
    call_back_behind_a_read(fill_and_open, shared);
    OK(clSetKernelArgSVMPointer(kernel, 0, shared) | clEnqueueTask(queue, kernel, 1, &second_gate, NULL));
    finish();
    CHECK(*shared == 42);
}

static void CL_CALLBACK open_when_gone(cl_mem gone, void *unused) { OK(clSetUserEventStatus(second_gate, CL_COMPLETE)); }

/* A cancelled event calls nothing back, but its end frees a buffer. */
SCENARIO(destructor_behind_a_cancelled_read) {
    start();
    cl_mem released = clCreateBuffer(context, 0, sizeof given, NULL, NULL);
    read_after(read_after(first_gate, memory, results[0]), released, results[1]);
    OK(clSetMemObjectDestructorCallback(released, open_when_gone, NULL) | clReleaseMemObject(released));
    OK(clSetUserEventStatus(first_gate, -1));
    OK(clWaitForEvents(1, &second_gate));
}

static void *cancel_soon(void *unused) {
    usleep(100000);
    OK(clSetUserEventStatus(first_gate, -1));
    return NULL;
}

/* The read has failed by the time that its call returns. */
SCENARIO(blocking_read_cancelled) {
    pthread_t other;
    start();
    CHECK(!pthread_create(&other, NULL, cancel_soon, NULL));
    clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, sizeof given, results[0], 1, &first_gate, NULL);
    CHECK(!pthread_join(other, NULL));
    CHECK(results[0][0] == 0);
}

/* The small read ends while the tracer is storing the large one. Counts the rounds in which it still has its buffer. */
SCENARIO(ended_beside_a_large_result) {
    enum { BYTES = 8 << 20 };
    static char large_result[BYTES];
    int held = 0;
    start();
    cl_mem large = clCreateBuffer(context, 0, BYTES, NULL, NULL), copy = clCreateBuffer(context, 0, BYTES, NULL, NULL);
    for (int round = 0; round < 20; round++) {
        cl_event first;
        cl_uint count;
        OK(clEnqueueReadBuffer(queue, large, CL_FALSE, 0, BYTES, large_result, 0, NULL, &first));
        OK(clEnqueueCopyBuffer(queue, large, copy, 0, 0, BYTES / 4, 0, NULL, NULL));
        read_after(first, memory, results[0]);
        OK(clWaitForEvents(1, &first) | clFinish(queue));
        OK(clGetMemObjectInfo(memory, CL_MEM_REFERENCE_COUNT, sizeof count, &count, NULL));
        held += count != 1;
    }
    printf("%d", held);
}
