/* A layer that takes a queue's empty list of properties for none, as NVIDIA's driver does. */
static cl_command_queue create(cl_context context, cl_device_id device, const cl_ulong *list, cl_int *status) {
    return below.clCreateCommandQueueWithProperties(context, device, list && *list ? list : NULL, status);
}

static void take_over(void) { own.clCreateCommandQueueWithProperties = create; }
