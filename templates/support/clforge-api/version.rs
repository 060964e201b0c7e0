//! OpenCL packs a version into 10 bits of major, 10 of minor and 12 of patch.

pub const fn make_version([major, minor, patch]: [u32; 3]) -> u32 {
    (major & 0x3ff) << 22 | (minor & 0x3ff) << 12 | patch & 0xfff
}

pub const fn split_version(version: u32) -> [u32; 3] {
    [version >> 22, version >> 12 & 0x3ff, version & 0xfff]
}
