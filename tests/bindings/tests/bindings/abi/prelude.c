/* All of Khronos' headers, with stand-ins for the types of Direct3D and VA-API. */
#define CL_ENABLE_BETA_EXTENSIONS
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define OPAQUE(name) typedef struct name name;
OPAQUE(ID3D10Buffer) OPAQUE(ID3D10Texture2D) OPAQUE(ID3D10Texture3D)
OPAQUE(ID3D11Buffer) OPAQUE(ID3D11Texture2D) OPAQUE(ID3D11Texture3D)
OPAQUE(IDirect3DSurface9) OPAQUE(VAImageFormat)
typedef unsigned int UINT, VASurfaceID, DXGI_FORMAT, D3DFORMAT;
typedef void *HANDLE;

#include <CL/cl_layer.h>
#include <CL/opencl.h>
#include <CL/cl_d3d10.h>
#include <CL/cl_d3d11.h>
#include <CL/cl_dx9_media_sharing.h>
#include <CL/cl_va_api_media_sharing_intel.h>

static unsigned long long bits(double number) {
    unsigned long long result = 0;
    if (number == number) memcpy(&result, &number, sizeof number);
    return result;
}

static void show(int negative, unsigned long long value) {
    printf(negative ? "%lld\n" : "%llu\n", value);
}

#define SHOW(...) show((__VA_ARGS__) < 0, __VA_ARGS__);
