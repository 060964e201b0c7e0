/* Commands that wait for a user event. */

/* Only for a driver whose blocking write returns once it has copied the data. */
SCENARIO(early_write) {
    open_queue();
    cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    int *numbers = counted(100);
    cl_mem first = buffer(0, NULL), second = buffer(0, NULL), unheld = buffer(0, NULL);
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueWriteBuffer(queue, first, CL_TRUE, 0, 16, numbers, 1, &gate, NULL));
    count_from(numbers, 200);
    OK(clEnqueueWriteBuffer(queue, second, CL_TRUE, 0, 16, numbers, 1, &gate, NULL));
    count_from(numbers, 300);
    OK(clEnqueueWriteBuffer(loose, unheld, CL_TRUE, 0, 4 * N, numbers, 0, NULL, NULL));
    count_from(numbers, 400);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    CHECK(read_all(first)[1] == 101 && read_all(second)[1] == 201 && read_all(unheld)[1] == 301);
}
