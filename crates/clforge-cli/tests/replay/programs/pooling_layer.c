/* A layer that gives all SVM of one size the same address, with host memory just after it, as any allocator may. */
enum { POOLED = 4096 };
static void *spot;

static void *allocate(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
    if (size != POOLED) return below.clSVMAlloc(context, flags, size, alignment);
    return spot = spot ? spot : below.clSVMAlloc(context, flags, 2 * POOLED, alignment);
}

static void give_back(cl_context context, void *pointer) {
    if (pointer != spot) below.clSVMFree(context, pointer);
}

static void take_over(void) {
    own.clSVMAlloc = allocate;
    own.clSVMFree = give_back;
}
