/* A layer whose SVM lies where the handle of its last buffer of one byte did, as may happen with any allocator. */
static void *spot;

static cl_mem create(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    if (size != 1) return below.clCreateBuffer(context, flags, size, host, status);
    spot = below.clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0);
    if (status) *status = CL_SUCCESS;
    /* Each object starts with its driver's table. */
    return memcpy(spot, context, sizeof(void *));
}

static cl_int release(cl_mem memory) { return memory == spot ? CL_SUCCESS : below.clReleaseMemObject(memory); }

static void *allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) { return spot; }

static void take_over(void) {
    own.clCreateBuffer = create;
    own.clReleaseMemObject = release;
    own.clSVMAlloc = allocate;
}
