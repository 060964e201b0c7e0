/* Shared memory and command buffers. */
static const char *CHAIN =
    "typedef struct { ulong next; long value; } Link;\n"
    "typedef struct { int scale; ulong first; } Start;\n"
    "kernel void sum(Start start, global long *total) {\n"
    "    for (global Link *at = (global Link *)start.first; at; at = (global Link *)at->next)\n"
    "        *total += start.scale * at->value;\n"
    "}\n";

static void add_at(cl_int (*set)(cl_kernel, cl_uint, const void *), int *to, size_t count, int step) {
    kernel = named("add");
    OK(set(kernel, 0, to));
    OK(clSetKernelArg(kernel, 1, sizeof step, &step));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
}

static void CL_CALLBACK free_them(cl_command_queue on, cl_uint count, void *pointers[], void *unused) {
    clSVMFree(context, pointers[0]);
}

SCENARIO(svm) {
    build(SOURCE);
    int *coarse = clSVMAlloc(context, CL_MEM_READ_WRITE, 4 * N, 0), *result = counted(0), nine = 9;
    int *fine = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 * N, 0);
    CHECK(coarse && fine);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, coarse, 4 * N, 0, NULL, NULL));
    count_from(coarse, 0);
    OK(clEnqueueSVMUnmap(queue, coarse, 0, NULL, NULL));
    OK(clEnqueueSVMMemFill(queue, coarse, &nine, 4, 40, 0, NULL, NULL));
    add_at(clSetKernelArgSVMPointer, coarse + 8, 100, 5);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, result, coarse, 4 * N, 0, NULL, NULL));
    CHECK(result[7] == 9 && result[8] == 14 && result[107] == 112);

    count_from(fine, 1000);
    for (int round = 0; round < 3; round++) {
        add_at(clSetKernelArgSVMPointer, fine, N, 1);
        OK(clFinish(queue));
        if (round == 0) fine[5] = -7;
    }
    CHECK(fine[5] == -5 && fine[6] == 1009);
    OK(clEnqueueSVMFree(queue, 1, (void **)&coarse, free_them, NULL, 0, NULL, NULL));
    OK(clFinish(queue));
    clSVMFree(context, fine);
}

static int *fine_from(int first) {
    int *fine = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 * N, 0);
    count_from(fine, first);
    return fine;
}

SCENARIO(needless_map) {
    build(SOURCE);
    int *fine = fine_from(1);
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, fine, 4 * N, 0, NULL, NULL));
    fine[1] = 70;
    OK(clEnqueueSVMUnmap(queue, fine, 0, NULL, NULL));
    add_at(clSetKernelArgSVMPointer, fine, N, 1);
    OK(clFinish(queue));
    CHECK(fine[0] == 2 && fine[1] == 71);
}

SCENARIO(end_pointer) {
    build("kernel void last(global int *end) { end[-1]++; }");
    int *fine = fine_from(1);
    OK(clSetKernelArgSVMPointer(kernel = named("last"), 0, fine + N));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL) || clFinish(queue));
    CHECK(fine[N - 1] == N + 1);
}

/* After the first, no launch reaches the allocation, though a new kernel has the handle of one that did. */
SCENARIO(replaced_pointer) {
    build("kernel void one(global int *x) { ++*x; }");
    int *fine = fine_from(0);
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    OK(clSetKernelArgSVMPointer(kernel = named("one"), 0, fine) || clEnqueueTask(queue, kernel, 0, NULL, NULL));
    for (int round = 0; round < 20; round++) {
        OK(clSetKernelArg(kernel, 0, sizeof memory, &memory) || clEnqueueTask(queue, kernel, 0, NULL, NULL));
        OK(clFinish(queue) || clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof fine, &fine));
        OK(clReleaseKernel(kernel));
        if (round % 2) kernel = named("one");
        else OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
    }
    CHECK(read_all(memory)[0] == 20);
}

/* The host changes a buffer without a call. With a second argument, it is then copied. */
SCENARIO(buffer_in_svm) {
    open_queue();
    int *fine = fine_from(0), nine = 9, first;
    cl_mem memory = buffer(CL_MEM_USE_HOST_PTR, fine), copy = buffer(0, NULL);
    fine[0] = 11;
    CHECK(read_all(memory)[0] == 11);
    fine[0] = 12;
    OK(clEnqueueFillBuffer(queue, memory, &nine, 4, 4, 4 * N - 4, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, memory, CL_FALSE, 0, 4, &first, 0, NULL, NULL));
    OK(clFinish(queue));
    fine[0] = 13;
    int *view = clEnqueueMapBuffer(queue, memory, CL_TRUE, CL_MAP_READ, 0, 4 * N, 0, NULL, NULL, NULL);
    CHECK(first == 12 && view[0] == 13 && view[N - 1] == 9);
    OK(clEnqueueUnmapMemObject(queue, memory, view, 0, NULL, NULL));
    OK(clFinish(queue));
    if (!arguments[2]) return;

    OK(clEnqueueCopyBuffer(queue, memory, copy, 0, 0, 4 * N, 0, NULL, NULL));
    OK(clEnqueueFillBuffer(queue, memory, &first, 4, 0, 4 * N, 0, NULL, NULL));
    CHECK(read_all(copy)[1] == 9);
}

/* One pointer is inside an argument, and one inside another allocation. */
SCENARIO(pointers) {
    build(CHAIN);
    cl_ulong *links[2];
    cl_long total = 0;
    for (int index = 0; index < 2; index++) CHECK(links[index] = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0));
    cl_ulong first[] = {(cl_ulong)(links[1] + 2), 20}, second[] = {0, 1};
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, links[0], first, 16, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, links[1] + 2, second, 16, 0, NULL, NULL));
    struct { int scale; void *first; } start = {2, links[0]};
    cl_mem sum = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8, &total, NULL);
    kernel = named("sum");
    OK(clSetKernelArg(kernel, 0, sizeof start, &start));
    OK(clSetKernelArg(kernel, 1, sizeof sum, &sum));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof links, links));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, sum, CL_TRUE, 0, 8, &total, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, second, links[0], 16, 0, NULL, NULL));
    CHECK(total == 42 && second[0] == first[0]);
}

/* Only a kernel that does not have it as an argument writes the allocation. */
SCENARIO(indirect_write) {
    build("kernel void store(ulong to) { *(global int *)to = 77; }");
    int *number = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0), result;
    kernel = named("store");
    OK(clSetKernelArg(kernel, 0, sizeof(void *), &(int *){number + 1}));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof number, &number));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &result, number + 1, 4, 0, NULL, NULL));
    CHECK(result == 77);
}

SCENARIO(usm) {
    build(SOURCE);
    clDeviceMemAllocINTEL_fn on_device = extension("clDeviceMemAllocINTEL");
    clSharedMemAllocINTEL_fn in_both = extension("clSharedMemAllocINTEL");
    clEnqueueMemcpyINTEL_fn copy = extension("clEnqueueMemcpyINTEL");
    clMemBlockingFreeINTEL_fn release = extension("clMemBlockingFreeINTEL");
    int *far = on_device(context, device, NULL, 4 * N, 0, NULL), *near = in_both(context, device, NULL, 4 * N, 0, NULL);
    OK(copy(queue, CL_FALSE, far, counted(0), 4 * N, 0, NULL, NULL));
    add_at(extension("clSetKernelArgMemPointerINTEL"), far, N, 2);
    OK(copy(queue, CL_TRUE, near, far, 4 * N, 0, NULL, NULL));
    near[1] = 50;
    add_at(extension("clSetKernelArgMemPointerINTEL"), near, N, 3);
    OK(clFinish(queue));
    CHECK(near[0] == 5 && near[1] == 53);
    OK(release(context, far));
}

static cl_event free_gate;
static cl_long *awaited, *first_link;

static void *free_or_open(void *index) {
    clMemBlockingFreeINTEL_fn release = extension("clMemBlockingFreeINTEL");
    if (index) usleep(200000), first_link[1] = 20;
    OK(index ? clSetUserEventStatus(free_gate, CL_COMPLETE) : release(context, awaited));
    return NULL;
}

/* One thread sets the event for which another's free waits. The held launch follows a pointer to what is freed. */
SCENARIO(blocked_free) {
    build(CHAIN);
    clHostMemAllocINTEL_fn on_host = extension("clHostMemAllocINTEL");
    cl_long total = 0, *links[] = {first_link = on_host(context, NULL, 16, 0, NULL), awaited = on_host(context, NULL, 16, 0, NULL)};
    cl_mem sum = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof total, &total, NULL);
    struct { cl_int scale; cl_ulong first; } start = {2, (cl_ulong)first_link};
    first_link[0] = (cl_long)awaited, first_link[1] = awaited[0] = awaited[1] = 0;
    OK(clSetKernelArg(kernel = named("sum"), 0, sizeof start, &start) || clSetKernelArg(kernel, 1, sizeof sum, &sum));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof links, links));
    free_gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueTask(queue, kernel, 1, &free_gate, NULL));
    awaited[1] = 1;
    in_threads(2, free_or_open);
    OK(clEnqueueReadBuffer(queue, sum, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL));
    CHECK(total == 42);
}

/* The free's return tells that the launch has ended, so another queue may change its input. */
SCENARIO(reused_after_a_free) {
    build("kernel void slow(global int *to, global const int *from, global uint *spare) {\n"
          "    uint x = 1;\n"
          "    for (int round = 0; round < 100000000; round++) x = x * x + round;\n"
          "    *spare = x, *to = *from + 1;\n"
          "}\n");
    clDeviceMemAllocINTEL_fn on_device = extension("clDeviceMemAllocINTEL");
    clSetKernelArgMemPointerINTEL_fn set = extension("clSetKernelArgMemPointerINTEL");
    cl_mem to = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), from = buffer(CL_MEM_COPY_HOST_PTR, counted(7));
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    first_link = malloc(16), awaited = on_device(context, device, NULL, 4, 0, NULL);
    OK(clSetKernelArg(kernel = named("slow"), 0, sizeof to, &to) || clSetKernelArg(kernel, 1, sizeof from, &from));
    free_gate = clCreateUserEvent(context, NULL);
    OK(set(kernel, 2, awaited) || clEnqueueTask(queue, kernel, 1, &free_gate, NULL) || clFlush(queue));
    in_threads(2, free_or_open);
    OK(clEnqueueWriteBuffer(other, from, CL_TRUE, 0, 4, counted(100), 0, NULL, NULL));
    CHECK(read_all(to)[0] == 8);
}

/* Intel runs a launch that only follows a cancelled command, and the free waits for it. Freeing this much unmaps it. */
SCENARIO(free_after_a_failure) {
    build("kernel void slow(global uint *to, global volatile uint *from) {\n"
          "    uint x = 1;\n"
          "    for (int round = 0; round < 100000000; round++) x = x * x + round;\n"
          "    *to = from[0] = x;\n"
          "}\n");
    clDeviceMemAllocINTEL_fn on_device = extension("clDeviceMemAllocINTEL");
    clSetKernelArgMemPointerINTEL_fn set = extension("clSetKernelArgMemPointerINTEL");
    clMemBlockingFreeINTEL_fn release = extension("clMemBlockingFreeINTEL");
    cl_event failing = clCreateUserEvent(context, NULL), late = clCreateUserEvent(context, NULL);
    cl_mem to = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    void *large = on_device(context, device, NULL, 64 << 20, 0, NULL);
    OK(clEnqueueMarkerWithWaitList(clCreateCommandQueue(context, device, 0, NULL), 1, &late, NULL));
    OK(clSetKernelArg(kernel = named("slow"), 0, sizeof to, &to) || set(kernel, 1, large));
    OK(clEnqueueFillBuffer(queue, to, "", 1, 4, 4, 1, &failing, NULL));
    /* That free overlooks a clEnqueueTask. */
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL) || clFlush(queue));
    OK(clSetUserEventStatus(failing, -1) || release(context, large) || clSetUserEventStatus(late, CL_COMPLETE));
    CHECK(read_all(to)[0] != 0);
}

/* Intel's free waits only for the commands that use the memory, and PoCL's for all. */
SCENARIO(unrelated_free) {
    build(SOURCE);
    clHostMemAllocINTEL_fn on_host = extension("clHostMemAllocINTEL");
    clMemBlockingFreeINTEL_fn release = extension("clMemBlockingFreeINTEL");
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(3));
    free_gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &free_gate, NULL));
    OK(release(context, on_host(context, NULL, 4, 0, NULL)) || clSetUserEventStatus(free_gate, CL_COMPLETE));
    CHECK(read_all(memory)[0] == 3);
}

/* The system's headers may have the signatures of an older revision. */
typedef struct { cl_uint index; size_t size; const void *value; } ChangedArgument;
typedef struct { void *command; cl_uint counts[4]; const void *lists[6]; } Change;

/* PoCL can change a size but no argument, and the mock driver can change anything but computes nothing. */
static void run_commands(cl_ulong mutable_fields) {
    build(SOURCE);
    void *(*create)(cl_uint, cl_command_queue *, cl_ulong *, cl_int *) = extension("clCreateCommandBufferKHR");
    cl_int (*launch)(void *, void *, void *, cl_kernel, cl_uint, size_t *, size_t *, size_t *, cl_uint, cl_uint *,
                     cl_uint *, void **) = extension("clCommandNDRangeKernelKHR");
    cl_int (*copy)(void *, void *, void *, cl_mem, cl_mem, size_t, size_t, size_t, cl_uint, cl_uint *, cl_uint *,
                   void **) = extension("clCommandCopyBufferKHR");
    cl_int (*finalize)(void *) = extension("clFinalizeCommandBufferKHR");
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, void *) = extension("clEnqueueCommandBufferKHR");
    cl_mem from = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), to = buffer(0, NULL), last = buffer(0, NULL);
    cl_ulong flags[] = {CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR, 0};
    void *commands = create(1, &queue, mutable_fields ? flags : NULL, NULL), *command;
    size_t count = N;
    cl_uint launched;
    kernel = named("square");
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    OK(clSetKernelArg(kernel, 1, sizeof to, &to));
    cl_ulong fields[] = {CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, mutable_fields, 0};
    OK(launch(commands, NULL, mutable_fields ? fields : NULL, kernel, 1, NULL, &count, &(size_t){10}, 0, NULL, &launched,
              mutable_fields ? &command : NULL));
    OK(copy(commands, NULL, NULL, to, last, 0, 0, 4 * N, 1, &launched, NULL, NULL));
    OK(finalize(commands));
    OK(enqueue(0, NULL, commands, 0, NULL, NULL));
    if (!mutable_fields) {
        CHECK(read_all(last)[10] == 30);
        return;
    }

    cl_int (*update)(void *, cl_uint, cl_uint *, void **) = extension("clUpdateMutableCommandsKHR");
    int is_size = mutable_fields == CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR;
    if (!is_size && arguments[2]) {
        void *(*remap)() = extension("clRemapCommandBufferKHR"), *original = command;
        CHECK(commands = remap(commands, CL_FALSE, 1, &queue, 1, &original, &command, NULL));
    }
    size_t fewer = 100;
    int zero = 0;
    ChangedArgument changed[] = {{0, sizeof last, &last}, {1, sizeof from, &from}};
    Change of_arguments = {command, {2}, {changed}}, of_size = {command, {0, 0, 0, !arguments[2]}, {[4] = &fewer}};
    OK(clEnqueueFillBuffer(queue, to, &zero, 4, 0, 4 * N, 0, NULL, NULL));
    OK(clFinish(queue));
    OK(update(commands, 1, (cl_uint[]){0}, (void *[]){is_size ? &of_size : &of_arguments}));
    OK(enqueue(0, NULL, commands, 0, NULL, NULL));
    int *result = read_all(is_size ? last : from);
    CHECK(!is_size || (result[10] == 30 && result[100] == 0));
}

/* For the mock driver, since no real one here remaps a launch. */
SCENARIO(remapped) {
    build(SOURCE);
    void *(*create)(cl_uint, void *, void *, void *) = extension("clCreateCommandBufferKHR");
    void *(*remap)(void *, cl_bool, cl_uint, void *, cl_uint, void *, void *, void *) = extension("clRemapCommandBufferKHR");
    cl_int (*launch)() = extension("clCommandNDRangeKernelKHR"), (*update)() = extension("clUpdateMutableCommandsKHR");
    void *commands = create(1, &queue, NULL, NULL), *command;
    Change change = {NULL, {0}, {[4] = (size_t[]){8, 4}}};
    OK(launch(commands, NULL, NULL, named("add"), 2, NULL, (size_t[]){1, 1}, NULL, 0, NULL, NULL, &command));
    CHECK(commands = remap(commands, CL_FALSE, 1, &queue, 1, &command, &change.command, NULL));
    OK(update(commands, 1, (cl_uint[]){0}, (void *[]){&change}));
}

SCENARIO(command_buffer) { run_commands(0); }
/* With a second argument, the update leaves its dimensions at zero. */
SCENARIO(changed_size) { run_commands(CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR); }
/* With a second argument, it changes a copy of the command buffer. */
SCENARIO(changed_arguments) { run_commands(CL_MUTABLE_DISPATCH_ARGUMENTS_KHR); }

/* A pointer that is passed as a number has the value of a buffer that is gone. It needs reusing_layer.c. */
SCENARIO(old_address) {
    build("kernel void fetch(ulong from, global int *to) { *to = *(global int *)from; }");
    cl_mem result = buffer(CL_MEM_COPY_HOST_PTR, counted(0)), old = clCreateBuffer(context, 0, 1, NULL, NULL);
    OK(clReleaseMemObject(old));
    int *number = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0);
    CHECK((void *)number == old);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, number, &(int){77}, 4, 0, NULL, NULL));
    kernel = named("fetch");
    OK(clSetKernelArg(kernel, 0, sizeof number, &number));
    OK(clSetKernelArg(kernel, 1, sizeof result, &result));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof number, &number));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL));
    CHECK(read_all(result)[0] == 77);
}

/* It squares numbers into `to` on the queue. */
static void *squares(cl_mem to) {
    void *(*create)(cl_uint, cl_command_queue *, cl_ulong *, cl_int *) = extension("clCreateCommandBufferKHR");
    cl_int (*launch)(void *, void *, void *, cl_kernel, cl_uint, size_t *, size_t *, size_t *, cl_uint, cl_uint *,
                     cl_uint *, void **) = extension("clCommandNDRangeKernelKHR");
    cl_int (*finalize)(void *) = extension("clFinalizeCommandBufferKHR");
    cl_mem from = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    void *commands = create(1, &queue, NULL, NULL);
    kernel = named("square");
    OK(clSetKernelArg(kernel, 0, sizeof from, &from));
    OK(clSetKernelArg(kernel, 1, sizeof to, &to));
    OK(launch(commands, NULL, NULL, kernel, 1, NULL, &(size_t){N}, &(size_t){10}, 0, NULL, NULL, NULL));
    OK(finalize(commands));
    return commands;
}

/* The read waits for the user event only because it is in the command buffer's queue. */
SCENARIO(held_commands) {
    build(SOURCE);
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, void *) = extension("clEnqueueCommandBufferKHR");
    cl_mem to = buffer(0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    int *result = counted(0);
    OK(enqueue(0, NULL, squares(to), 1, &gate, NULL));
    OK(clEnqueueReadBuffer(queue, to, CL_FALSE, 0, 4 * N, result, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    CHECK(result[10] == 30);
}

SCENARIO(remapped_commands) {
    build(SOURCE);
    void *(*remap)(void *, cl_bool, cl_uint, void *, cl_uint, void *, void *, cl_int *) = extension("clRemapCommandBufferKHR");
    cl_int (*enqueue)(cl_uint, void *, void *, cl_uint, void *, void *) = extension("clEnqueueCommandBufferKHR");
    cl_mem to = buffer(0, NULL);
    void *commands = squares(to);
    CHECK(queue = clCreateCommandQueue(context, device, 0, NULL));
    OK(enqueue(0, NULL, remap(commands, CL_FALSE, 1, &queue, 0, NULL, NULL, NULL), 0, NULL, NULL));
    CHECK(read_all(to)[10] == 30);
}

/* The host writes beside what the kernel uses. */
SCENARIO(beside_a_held_launch) {
    build(SOURCE);
    int *fine = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 * N, 0);
    count_from(fine, 0);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
    if (arguments[2]) add_at(clSetKernelArgSVMPointer, fine + 128, 100, 5);
    add_at(clSetKernelArgSVMPointer, fine, 100, 5);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    fine[1000] = -7;
    OK(clFinish(queue));
    CHECK(fine[1] == 6);
}

/* The launch ends before an earlier fill of other bytes, for which the tracer does not wait while a user event is unset. */
SCENARIO(beside_a_late_fill) {
    build("kernel void add(global int *x, int step) { x[get_global_id(0)] += step; }\n"
          "kernel void slow(global uint *x) { for (uint n = 1; n < 1 << 27; n++) x[0] = x[0] * x[0] + n; }");
    int *fine = clSVMAlloc(context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 * N, 0);
    count_from(fine, 0);
    /* The fill ends within a word, and this pointer must still be found after it. */
    *(int **)(fine + 2000) = fine;
    add_at(clSetKernelArgSVMPointer, fine, 100, 5);
    cl_command_queue other = clCreateCommandQueue(context, device, 0, NULL);
    cl_event unrelated = clCreateUserEvent(context, NULL);
    cl_mem busy = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    cl_kernel slow = named("slow");
    OK(clSetKernelArg(slow, 0, sizeof busy, &busy));
    OK(clFinish(queue));
    OK(clEnqueueTask(other, slow, 0, NULL, NULL));
    OK(clEnqueueSVMMemFill(other, fine + 1000, &(int){9}, 4, 44, 0, NULL, NULL));
    add_at(clSetKernelArgSVMPointer, fine, 100, 5);
    OK(clFinish(queue));
    OK(clFinish(other));
    CHECK(fine[1] == 11 && fine[1000] == 9);
    OK(clSetUserEventStatus(unrelated, CL_COMPLETE));
}

/* Replay could not move this pointer, so it must keep the one that its own kernel has stored. */
SCENARIO(tagged_pointer) {
    build("kernel void tag(global ulong *table, global int *to) { *table = (ulong)to | 5ul << 56; }\n"
          "kernel void bump(global ulong *table) { ++*(global int *)(*table << 8 >> 8); }");
    int *table = fine_from(0), *number = fine_from(7);
    OK(clSetKernelArgSVMPointer(kernel = named("tag"), 0, table) || clSetKernelArgSVMPointer(kernel, 1, number));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL) || clFinish(queue));
    CHECK(clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0));
    OK(clSetKernelArgSVMPointer(kernel = named("bump"), 0, table));
    OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof number, &number));
    OK(clEnqueueTask(queue, kernel, 0, NULL, NULL) || clFinish(queue));
    CHECK(*number == 8);
}

/* The next three run over pooling_layer.c. */
enum { POOLED = 4096 };

SCENARIO(host_memory_after_svm) {
    open_queue();
    int *host = (int *)((char *)clSVMAlloc(context, CL_MEM_READ_WRITE, POOLED, 0) + POOLED);
    size_t corner[3] = {0}, box[3] = {16, 2, 1};
    for (int index = 0; index < 8; index++) host[index] = 70 + index;
    cl_mem memory = buffer(CL_MEM_COPY_HOST_PTR, counted(0));
    OK(clEnqueueWriteBufferRect(queue, memory, CL_TRUE, corner, corner, box, 0, 0, 0, 0, host, 0, NULL, NULL));
    CHECK(read_all(memory)[7] == 77);
}

/* The table's bytes stay the same, while in a replay its target moves. */
SCENARIO(same_pointer_to_new_svm) {
    build("kernel void bump(global ulong *table) { ++*(global int *)*table; }");
    cl_svm_mem_flags fine = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
    int **table = clSVMAlloc(context, fine, atoi(arguments[2]) * sizeof *table, 0);
    OK(clSetKernelArgSVMPointer(kernel = named("bump"), 0, table));
    for (int round = 0; round < 8; round++) {
        CHECK(*table = clSVMAlloc(context, fine, POOLED, 0));
        **table = round;
        OK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof *table, table));
        OK(clEnqueueTask(queue, kernel, 0, NULL, NULL) || clFinish(queue));
        CHECK(**table == round + 1);
        clSVMFree(context, *table);
        CHECK(clSVMAlloc(context, CL_MEM_READ_WRITE, POOLED - 4, 0));
    }
}

/* The second allocation is never mapped, so its fill has no result. */
SCENARIO(svm_freed_while_mapped) {
    open_queue();
    int *first = clSVMAlloc(context, CL_MEM_READ_WRITE, POOLED, 0), nine = 9, seen;
    OK(clEnqueueSVMMemFill(queue, first, &nine, 4, POOLED, 0, NULL, NULL));
    OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, first, POOLED, 0, NULL, NULL));
    clSVMFree(context, first);
    int *second = clSVMAlloc(context, CL_MEM_READ_WRITE, POOLED, 0);
    OK(clEnqueueSVMMemFill(queue, second, &nine, 4, POOLED, 0, NULL, NULL));
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &seen, second, 4, 0, NULL, NULL));
    CHECK(second == first && seen == 9);
}
