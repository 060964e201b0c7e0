/* Each work-item writes its local and global positions, at its place in the range. */
kernel void locate(global uint *out) {
    size_t place = 0;
    uint position = 0;
    for (int axis = 2; axis >= 0; axis--) {
        place = place * get_global_size(axis) + get_global_id(axis) - get_global_offset(axis);
        position = position << 8 | get_local_id(axis) << 5 | get_global_id(axis);
    }
    out[place] = position;
}

/* Each group reverses its numbers through local memory. */
kernel void reverse(global uint *data, local uint *scratch) {
    scratch[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}
