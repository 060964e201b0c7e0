/* Programs with run times of their own: heap profilers, fake clocks, coroutines, floating-point traps. */
#include <fenv.h>
#include <link.h>
#include <ucontext.h>

static __thread int heap_is_locked;
static int clock_is_stopped;
void *__libc_malloc(size_t size), *__libc_realloc(void *block, size_t size);

/* A heap profiler would deadlock here. */
void *malloc(size_t size) {
    if (heap_is_locked) abort();
    return __libc_malloc(size);
}

void *realloc(void *block, size_t size) {
    if (heap_is_locked) abort();
    return __libc_realloc(block, size);
}

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info *, size_t, void *), void *data) {
    typeof(dl_iterate_phdr) *real = dlsym(RTLD_NEXT, "dl_iterate_phdr");
    heap_is_locked++;
    int result = real(visit, data);
    heap_is_locked--;
    return result;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    if (!clock_is_stopped) return syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){1, 0};
    return 0;
}

/* The child of a program with threads may find the heap locked. */
static void forbid(void) { heap_is_locked = 1; }

SCENARIO(profiled_heap) {
    int status;
    pthread_atfork(NULL, NULL, forbid);
    open_queue();
    if (!fork()) _exit(0);
    CHECK(wait(&status) > 0 && status == 0);
}

SCENARIO(stopped_clock) {
    static int data[64];
    open_queue();
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof data, data, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    clock_is_stopped = 1;
    alarm(60);
    OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, 1, &gate, NULL));
    OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL));
    OK(clSetUserEventStatus(gate, CL_COMPLETE) || clFinish(queue));
}

SCENARIO(exact_floats) {
    open_queue();
    feclearexcept(FE_ALL_EXCEPT);
    for (int round = 0; round < 10; round++) OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL) || clFinish(queue));
    SHOW(fetestexcept(FE_ALL_EXCEPT));
}

static void never_return(void) {
    ((void **)__builtin_frame_address(0))[1] = (void *)0xdeaddead;
    open_queue();
    exit(0);
}

SCENARIO(coroutine) {
    static char stack[1 << 20];
    ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    makecontext(&coroutine, never_return, 0);
    setcontext(&coroutine);
}
