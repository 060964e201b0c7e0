/* A layer that reads the list of a migration or a free again when a user event is set, as NVIDIA's driver does. */
#include <stdlib.h>

static void *const *list, *first;

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags,
                      cl_uint waits, const cl_event *wait_list, cl_event *event) {
    list = (void *const *)objects, first = *list;
    return below.clEnqueueMigrateMemObjects(queue, count, objects, flags, waits, wait_list, event);
}

static cl_int free_all(cl_command_queue queue, cl_uint count, void **pointers,
                       void (*callback)(cl_command_queue, cl_uint, void **, void *), void *data, cl_uint waits,
                       const cl_event *wait_list, cl_event *event) {
    list = pointers, first = *list;
    return below.clEnqueueSVMFree(queue, count, pointers, callback, data, waits, wait_list, event);
}

static cl_int set(cl_event event, cl_int status) {
    if (*list != first) abort();
    return below.clSetUserEventStatus(event, status);
}

static void take_over(void) {
    own.clEnqueueMigrateMemObjects = migrate, own.clEnqueueSVMFree = free_all, own.clSetUserEventStatus = set;
}
