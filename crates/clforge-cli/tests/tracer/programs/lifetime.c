/* Threads, processes and ways to die, on the toy driver. */

SCENARIO(count) {
    open_kernel();
    numbered_calls(0, atol(arguments[2]));
    puts("done");
}

static void *many_calls(void *index) {
    numbered_calls((long)index * 20000, 20000);
    return NULL;
}

SCENARIO(eight_threads) {
    open_kernel();
    in_threads(8, many_calls);
}

static void *one_call(void *unused) {
    static _Atomic cl_ulong next;
    numbered_calls(next++, 1);
    return NULL;
}

static long peak_kilobytes(void) {
    long peak = 0;
    char line[200];
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
    fclose(status);
    return peak;
}

SCENARIO(short_threads) {
    open_kernel();
    long before = peak_kilobytes();
    for (int round = 0; round < 2500; round++) in_threads(4, one_call);
    printf("%ld", peak_kilobytes() - before);
}

SCENARIO(long_run) {
    open_kernel();
    /* By then the thread has its large slot. */
    numbered_calls(0, 200000);
    long before = peak_kilobytes();
    numbered_calls(1L << 60, 1000000);
    printf("%ld", peak_kilobytes() - before);
}

/* Each process prints its pid and the first of its ten numbers. */
static void ten_calls(long first) {
    printf("%d %ld\n", getpid(), first);
    numbered_calls(first, 10);
}

SCENARIO(ten) {
    open_kernel();
    ten_calls(atol(arguments[2]));
}

SCENARIO(processes) {
    char command[4200];
    int status;
    open_kernel();
    ten_calls(0);
    if (!fork()) ten_calls(10), exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    snprintf(command, sizeof command, "cd / && '%s' ten 20", arguments[0]);
    CHECK(system(command) == 0);
    ten_calls(30);
    execl(arguments[0], arguments[0], "ten", "40", NULL);
    CHECK(!"exec");
}

static void *calls_then_sleep(void *ready) {
    numbered_calls(10000, 100);
    pthread_barrier_wait(ready);
    for (;;) pause();
}

SCENARIO(die) {
    pthread_t other;
    pthread_barrier_t ready;
    cl_ulong last = 0x1122334455667788;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    open_kernel();
    numbered_calls(0, 10000);
    pthread_barrier_init(&ready, NULL, 2);
    pthread_create(&other, NULL, calls_then_sleep, &ready);
    pthread_barrier_wait(&ready);
    clSetKernelArg(kernel, atoi(arguments[2]), sizeof last, &last);
}

/* Tells how many calls have returned, through a file that outlives it. */
SCENARIO(until_killed) {
    int file = open(arguments[2], O_RDWR);
    volatile cl_ulong *done = mmap(NULL, 8, PROT_WRITE, MAP_SHARED, file, 0);
    open_kernel();
    for (;; ++*done) numbered_calls(*done, 1);
}

static void at_exit(void) { numbered_calls(2, 1); }
__attribute__((destructor)) static void at_unload(void) {
    if (!strcmp(arguments[1], "late_calls")) numbered_calls(3, 1);
}
static void at_thread_end(void *unused) { numbered_calls(1, 1); }
static void *with_destructor(void *unused) {
    pthread_key_t key;
    numbered_calls(0, 1);
    pthread_key_create(&key, at_thread_end);
    pthread_setspecific(key, "");
    return NULL;
}

SCENARIO(late_calls) {
    atexit(at_exit);
    open_kernel();
    in_threads(1, with_destructor);
}

/* The C library runs the destructors in four rounds, and none after that. */
static pthread_key_t rounds;
static void in_each_round(void *round) {
    if ((long)round < 4) pthread_setspecific(rounds, (char *)round + 1);
    else numbered_calls(1, 1);
}
static void *with_rounds(void *unused) {
    numbered_calls(0, 1);
    pthread_setspecific(rounds, (void *)1);
    return NULL;
}
static void *on_the_same_stack(void *unused) {
    numbered_calls(2, 1);
    return NULL;
}

SCENARIO(last_round) {
    open_kernel();
    pthread_key_create(&rounds, in_each_round);
    in_threads(1, with_rounds);
    in_threads(1, on_the_same_stack);
}

/* As a daemon does. Its own files then take every number that the tracer might have had. */
SCENARIO(close_everything) {
    open_kernel();
    for (int number = 3; number < 300; number++) close(number);
    int own = open(arguments[2], O_RDWR | O_CREAT, 0600);
    for (int number = 4; number < 300; number++) dup2(own, number);
    numbered_calls(0, 20000);
    SHOW(lseek(own, 0, SEEK_END));
}

SCENARIO(errno_and_descriptors) {
    open_kernel();
    SHOW(dup(0));
    cl_ulong *elsewhere = mmap(NULL, 8, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    errno = EDOM;
    for (int call = 0; call < 20000; call++) clSetKernelArg(kernel, 0, 8, elsewhere);
    SHOW(errno);
}

/* For a layer that sets EXDEV in the functions that only the tracer calls here. */
#define UNSPOILED(call) (errno = 0, (call), CHECK(errno != EXDEV))

static void CL_CALLBACK check_errno(cl_program built, void *unused) { CHECK(errno != EXDEV); }

SCENARIO(errno_around_hooks) {
    int data[16] = {0};
    size_t items = 16;
    cl_event event;
    cl_mem buffer;
    open_kernel();
    OK(clReleaseKernel(kernel));
    UNSPOILED(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    UNSPOILED(clGetExtensionFunctionAddressForPlatform(platform, "clCreateCommandBufferKHR"));
    UNSPOILED(queue = clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){0}, NULL));
    UNSPOILED(clBuildProgram(program, 0, NULL, "", check_errno, NULL));
    UNSPOILED(kernel = clCreateKernel(program, "twice", NULL));
    UNSPOILED(buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof data, data, NULL));
    UNSPOILED(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    UNSPOILED(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event));
    UNSPOILED(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL));
    UNSPOILED(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &(cl_ulong){0}, NULL));
    UNSPOILED(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, 4, &(cl_uint){0}, NULL));
    UNSPOILED(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
    UNSPOILED(clFinish(queue));
    UNSPOILED(clReleaseMemObject(buffer));
}

/* Goes on when the test has seen its calls. */
SCENARIO(wait_for_input) {
    open_kernel();
    numbered_calls(0, 10000);
    OK(clFinish(queue));
    getchar();
    /* Enough to move to a large slot. */
    numbered_calls(10000, 110000);
}

SCENARIO(one_extension_twice) {
    cl_platform_id platforms[2];
    OK(clGetPlatformIDs(2, platforms, NULL));
    cl_int (*free_on[2])(cl_context, void *);
    for (int index = 0; index < 2; index++)
        free_on[index] = clGetExtensionFunctionAddressForPlatform(platforms[index], "clMemFreeINTEL");
    for (long call = 0; call < 4; call++) SHOW(free_on[call % 2](NULL, (void *)(call + 1)));
}

SCENARIO(look_up) {
    open_queue();
    cl_int (*function)(void *) = clGetExtensionFunctionAddressForPlatform(platform, arguments[2]);
    CHECK(function);
    SHOW(function(device));
}

SCENARIO(gl) {
    open_queue();
    SHOW(clGetGLObjectInfo((cl_mem)context, NULL, NULL));
}

SCENARIO(platforms) {
    cl_uint count = 0;
    cl_int status = 0;
    SHOW(clGetPlatformIDs(0, NULL, &count));
    SHOW(clCreateFromGLBuffer(NULL, 0, 0, &status));
    SHOW(status);
}

SCENARIO(big_source) {
    size_t length = 3000000;
    char *text = calloc(length + 1, 1);
    for (size_t index = 0; index < length; index++) text[index] = 'a' + index % 23;
    open_queue();
    const char *strings[] = {text, "cut here, not there", "\033[2J\"\\\n\xff"};
    CHECK(clCreateProgramWithSource(context, 3, strings, (size_t[]){0, 8, 0}, NULL));
    OK(clFinish(queue));
}

SCENARIO(one_variable) {
    cl_event event;
    open_queue();
    OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
    printf("%p\n", (void *)event);
    OK(clEnqueueMarkerWithWaitList(queue, 1, &event, &event));
    printf("%p\n", (void *)event);
    OK(clFinish(queue));
}

static void in_child(void) { numbered_calls(10, 10); }

/* The first child calls before the tracer's fork handler has run, and for the others none runs. */
SCENARIO(early_children) {
    int status;
    pthread_atfork(NULL, NULL, in_child);
    open_kernel();
    numbered_calls(0, 10);
    if (!fork()) _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
    for (int calls = 0; calls <= 10; calls += 10) {
        if (!syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) numbered_calls(20, calls), exit(0);
        CHECK(wait(&status) > 0 && status == 0);
    }
    numbered_calls(30, 10);
}

/* Makes the trace fail while standard error is a pipe that is broken or full, or a file at its limit. */
SCENARIO(bad_error_stream) {
    int ends[2];
    CHECK(!pipe2(ends, O_NONBLOCK));
    if (!strcmp(arguments[2], "broken")) close(ends[0]);
    if (!strcmp(arguments[2], "full")) while (write(ends[1], "", 1) == 1) {}
    if (!strcmp(arguments[2], "limited")) lseek(ends[1] = creat("log", 0600), 1 << 20, SEEK_SET);
    fcntl(ends[1], F_SETFL, 0);
    dup2(ends[1], 2);
    signal(SIGPIPE, SIG_DFL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, 1 << 20});
    alarm(30);
    open_kernel();
    numbered_calls(0, 100000);
    puts("done");
}

static sigjmp_buf way_out;
static void jump(int signal) { siglongjmp(way_out, 1); }
static void leave(int signal) { exit(0); }
static void clean_up(void) { numbered_calls(0, 1); }

/* A signal handler takes the thread out of the driver for good. */
SCENARIO(stranded) {
    if (!strcmp(arguments[2], "exit")) atexit(clean_up);
    open_kernel();
    signal(SIGUSR1, strcmp(arguments[2], "jump") ? leave : jump);
    if (!sigsetjmp(way_out, 1)) clSetKernelArg(kernel, SIGUSR1, 0, NULL);
    clean_up();
}

static volatile sig_atomic_t alarms;
static void call_in_handler(int signal) { clFinish(queue), alarms++; }
static void notified(cl_event event, cl_int status, void *data) {}

SCENARIO(signals_and_callbacks) {
    long callbacks = 0;
    open_queue();
    signal(SIGALRM, call_in_handler);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; alarms < 500; callbacks++) OK(clSetEventCallback((cl_event)queue, CL_COMPLETE, notified, NULL));
    signal(SIGALRM, SIG_IGN);
    printf("%ld", callbacks);
}

/* As a plug-in with a loader of its own that is unloaded again. */
SCENARIO(second_loader) {
    char command[4200];
    Dl_info first;
    open_queue();
    CHECK(dladdr(dlsym(RTLD_NEXT, "clGetPlatformIDs"), &first));
    snprintf(command, sizeof command, "cp '%s' second.so", first.dli_fname);
    CHECK(system(command) == 0);
    void *second = dlopen("./second.so", RTLD_NOW | RTLD_DEEPBIND);
    __typeof__(clGetPlatformIDs) *list = dlsym(second, "clGetPlatformIDs");
    OK(list(1, &platform, NULL));
    dlclose(second);
    open_kernel();
    numbered_calls(0, 1);
}

static void show_value(int signal, siginfo_t *info, void *unused) { _exit(info->si_value.sival_int); }

SCENARIO(await_value) {
    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = show_value, .sa_flags = SA_SIGINFO}, NULL);
    puts("ready");
    sleep(30);
}

SCENARIO(cancels_alarm) { CHECK(alarm(0) > 0); }

SCENARIO(data_in_place_of_standard_error) {
    int status;
    open_kernel();
    close(STDERR_FILENO);
    CHECK(open("own", O_RDWR | O_CREAT, 0600) == STDERR_FILENO);
    numbered_calls(0, 100000);
    if (!fork()) numbered_calls(0, 100000), exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

SCENARIO(fork_in_another_folder) {
    int status;
    open_kernel();
    CHECK(!mkdir("other", 0700) && !chdir("other"));
    if (!fork()) numbered_calls(0, 10), exit(0);
    CHECK(wait(&status) > 0 && status == 0 && !rmdir("../other"));
}

SCENARIO(fork_without_environment) {
    int status;
    open_kernel();
    CHECK(!clearenv());
    if (!fork()) numbered_calls(0, 10), exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}
