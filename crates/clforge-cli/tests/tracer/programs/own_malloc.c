/* The least that glibc asks of a replacement for its allocator. It refuses any block that is not its own. */
void *__libc_malloc(size_t size);
void __libc_free(void *block);

struct header {
    struct header *self;
    size_t size;
};

static struct header *header_of(void *block) {
    struct header *header = (struct header *)block - 1;
    CHECK(header->self == header);
    return header;
}

static void *allocate(size_t size) {
    struct header *header = __libc_malloc(sizeof *header + size);
    CHECK(header);
    *header = (struct header){header, size};
    return header + 1;
}

void *malloc(size_t size) { return allocate(size); }

void *calloc(size_t count, size_t size) { return memset(allocate(count * size), 0, count * size); }

void free(void *block) {
    if (block) __libc_free(header_of(block));
}

void *realloc(void *block, size_t size) {
    void *moved = allocate(size);
    if (block) memcpy(moved, block, header_of(block)->size < size ? header_of(block)->size : size);
    free(block);
    return moved;
}

static void *work(void *index) {
    numbered_calls(10000 * (long)index, 10000);
    return NULL;
}

SCENARIO(threads) {
    open_kernel();
    in_threads(2, work);
}
