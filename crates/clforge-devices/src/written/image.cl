/* Reads a quarter of a pixel to the right of each pixel's centre. */
kernel void shift(read_only image2d_t source, sampler_t sampler, write_only image2d_t target) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(target, at, read_imagef(source, sampler, convert_float2(at) + (float2)(0.75f, 0.5f)));
}
