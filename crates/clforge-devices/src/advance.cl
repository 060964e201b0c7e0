kernel void advance(global uint *data, uint factor) {
    uint i = get_global_id(0);
    data[i] = data[i] * factor + i;
}
