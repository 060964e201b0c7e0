/* A layer that changes the arguments of a command buffer's launch, which PoCL cannot. From then on it runs only that. */
typedef struct { cl_uint index; size_t size; const void *value; } ChangedArgument;
typedef struct { void *command; cl_uint counts[4]; const ChangedArgument *arguments; } Change;

static cl_int (*real_record)(), (*real_run)();
static void *(*real_create)();
static cl_command_queue queue;
static cl_kernel kernel;
static size_t global;
static int is_changed;

static cl_int record(void *commands, void *on, void *properties, cl_kernel launched, cl_uint rank, size_t *offset,
                     size_t *size, size_t *local, cl_uint waits, void *list, void *point, void *command) {
    kernel = launched, global = *size;
    return real_record(commands, on, NULL, kernel, rank, offset, size, local, waits, list, point, command);
}

/* The copy can be empty, since it is changed before it runs. */
static void *remap(void *commands, cl_bool automatic, cl_uint count, void *queues, cl_uint handles, void *given, void **copy,
                   cl_int *status) {
    *copy = &global;
    return real_create(count, queues, NULL, status);
}

static cl_int update(void *commands, cl_uint count, void *types, Change **changes) {
    for (const ChangedArgument *it = changes[0]->arguments; it < changes[0]->arguments + changes[0]->counts[0]; it++)
        below.clSetKernelArg(kernel, it->index, it->size, it->value);
    is_changed = 1;
    return CL_SUCCESS;
}

static cl_int run(cl_uint count, void *queues, void *commands, cl_uint waits, void *list, void *event) {
    if (!is_changed) return real_run(count, queues, commands, waits, list, event);
    return below.clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, waits, list, event);
}

static cl_int finish(cl_command_queue finished) { return below.clFinish(queue = queue ? queue : finished); }

static void *look_up(cl_platform_id platform, const char *name) {
    void *function = below.clGetExtensionFunctionAddressForPlatform(platform, name);
    if (!strcmp(name, "clCommandNDRangeKernelKHR")) return real_record = function, record;
    if (!strcmp(name, "clEnqueueCommandBufferKHR")) return real_run = function, run;
    if (!strcmp(name, "clCreateCommandBufferKHR")) real_create = function;
    if (!strcmp(name, "clRemapCommandBufferKHR")) return remap;
    return strcmp(name, "clUpdateMutableCommandsKHR") ? function : update;
}

static void take_over(void) { own.clGetExtensionFunctionAddressForPlatform = look_up, own.clFinish = finish; }
