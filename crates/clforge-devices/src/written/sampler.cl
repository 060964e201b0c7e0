kernel void shifted(read_only image2d_t source, sampler_t sampler, float shift, float2 scale, write_only image2d_t target) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float2 centre = convert_float2(at) + 0.5f;
    write_imagef(target, at, read_imagef(source, sampler, scale * (centre + (float2)(shift, 0))));
}
