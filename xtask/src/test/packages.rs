//! The system packages that the tests use.

/// The name on Debian and Ubuntu, and what to look for on other systems.
pub(super) type Package = (&'static str, &'static str);

/// Installed for everyone.
pub(super) const EVERYWHERE: &[Package] = &[
    ("gcc", "a C compiler"),
    ("libc6-dev", "the C library's headers"),
    ("ocl-icd-libopencl1", "an OpenCL loader"),
    ("ocl-icd-opencl-dev", "libOpenCL.so, to link C programs with"),
    ("opencl-c-headers", "Khronos' OpenCL headers"),
    ("pocl-opencl-icd", "PoCL, an OpenCL driver for the CPU"),
    ("python3-yaml", "Python 3 with PyYAML"),
];

/// Installed in CI, where no test may be skipped. Elsewhere the tests use them if they are there.
pub(super) const CI_ONLY: &[Package] = &[
    ("babeltrace2", "babeltrace2, which reads CTF"),
    ("chromium", "Chromium"),
    ("clblast-tests", "CLBlast's test programs"),
    ("clinfo", "clinfo"),
    ("clpeak", "clpeak"),
    ("ffmpeg", "FFmpeg, with its OpenCL filters"),
    ("mesa-opencl-icd", "rusticl, Mesa's OpenCL driver"),
    ("oclgrind", "Oclgrind, an OpenCL simulator"),
    ("openmpi-bin", "Open MPI's mpirun"),
    ("valgrind", "Valgrind"),
];
