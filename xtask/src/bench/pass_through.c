/* The least that a layer can do. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <string.h>

static cl_icd_dispatch below, own;

static cl_int set_argument(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
    return below.clSetKernelArg(kernel, index, size, value);
}

static cl_int query(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret) {
    return below.clGetDeviceInfo(device, name, size, value, size_ret);
}

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_ret) {
    if (value) *(cl_uint *)value = 100;
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint entries, const void *target, cl_uint *entries_ret, const void **table_ret) {
    size_t slots = sizeof own / sizeof(void *);
    *entries_ret = entries < slots ? entries : slots;
    own = *(cl_icd_dispatch *)memcpy(&below, target, *entries_ret * sizeof(void *));
    own.clSetKernelArg = set_argument, own.clGetDeviceInfo = query;
    *table_ret = &own;
    return CL_SUCCESS;
}
