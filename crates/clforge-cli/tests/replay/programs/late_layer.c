/* A layer that reads a migration's list again when a user event is set, as NVIDIA's driver does. */
#include <stdlib.h>

static const cl_mem *list;
static cl_mem first;

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *objects, cl_mem_migration_flags flags,
                      cl_uint waits, const cl_event *wait_list, cl_event *event) {
    list = objects, first = *objects;
    return below.clEnqueueMigrateMemObjects(queue, count, objects, flags, waits, wait_list, event);
}

static cl_int set(cl_event event, cl_int status) {
    if (*list != first) abort();
    return below.clSetUserEventStatus(event, status);
}

static void take_over(void) { own.clEnqueueMigrateMemObjects = migrate, own.clSetUserEventStatus = set; }
