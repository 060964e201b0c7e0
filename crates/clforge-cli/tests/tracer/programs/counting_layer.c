/* A layer under the tracer that counts references to the events of fills, and prints what is left. */

static _Atomic long held, made, most;

static cl_int fill(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t width, size_t offset, size_t size,
                   cl_uint waits, const cl_event *wait_list, cl_event *event) {
    if (event) held++, made++;
    if (held > most) most = held;
    return below.clEnqueueFillBuffer(queue, buffer, pattern, width, offset, size, waits, wait_list, event);
}
static cl_int retain(cl_event event) { return held++, below.clRetainEvent(event); }
static cl_int release(cl_event event) { return held--, below.clReleaseEvent(event); }

__attribute__((destructor)) static void report(void) {
    printf("made %ld, held %ld\n", made, held);
    fprintf(stderr, "%ld\n", most);
}

static void take_over(void) {
    own.clEnqueueFillBuffer = fill, own.clRetainEvent = retain, own.clReleaseEvent = release;
}
