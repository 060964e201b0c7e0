kernel void produce(global uint *data, write_only pipe uint packets) {
    write_pipe(packets, &data[get_global_id(0)]);
}

kernel void consume(global uint *data, read_only pipe uint packets) {
    read_pipe(packets, &data[get_global_id(0)]);
}
