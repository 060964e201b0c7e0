//! A property's label, group and unit. All come from the words in its name, so the names of a
//! later release get them too.

/// In the order in which they are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Identity,
    Execution,
    Arithmetic,
    Memory,
    Images,
    Programs,
    Queues,
    Sharing,
    Partitioning,
    Other,
    Extensions,
}

/// The first row with a part of the name wins.
const SECTIONS: &[(Section, &str)] = &[
    (Section::Partitioning, "PARTITION PARENT AFFINITY REFERENCE_COUNT"),
    (Section::Programs, "OPENCL_C CXX SPIR _IL_ _ILS_ BUILT_IN COMPILER LINKER PRINTF PARAMETER"),
    (Section::Extensions, "EXTENSIONS"),
    (Section::Sharing, "SEMAPHORE EXTERNAL INTEROP"),
    (Section::Images, "IMAGE SAMPLERS YUV"),
    (Section::Queues, "QUEUE COMMAND_BUFFER MUTABLE PROFILING PIPE EVENTS"),
    (Section::Arithmetic, "VECTOR _FP_ DOT_PRODUCT ENDIAN"),
    (Section::Memory, "_MEM SVM ATOMIC ADDRESS CONSTANT VARIABLE ALIGN ERROR_CORR PAGE"),
    (Section::Execution, "WORK_ COMPUTE_ SUB_GROUP CLOCK EXEC WARP SIMD WAVE SLICE _EU REGISTER"),
    (Section::Identity, "NAME VENDOR VERSION PROFILE TYPE AVAILABLE UID _ID_ NODE PCI PLATFORM"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Bytes,
    Hexadecimal,
    Suffix(&'static str),
}

const UNITS: &[(Unit, &str)] = &[
    (Unit::Suffix("bits"), "MEM_BASE_ADDR_ALIGN"),
    (Unit::Suffix("MHz"), "CLOCK_FREQUENCY"),
    (Unit::Suffix("ns"), "_TIMER_"),
    (Unit::Suffix("KiB"), "GLOBAL_FREE_MEMORY"),
    (Unit::Suffix("images"), "IMAGE_MAX_ARRAY_SIZE"),
    (
        Unit::Suffix("pixels"),
        "_MAX_WIDTH _MAX_HEIGHT _MAX_DEPTH IMAGE_MAX_BUFFER IMAGE_PITCH IMAGE_BASE_ADDRESS",
    ),
    (Unit::Suffix("work-items"), "WORK_GROUP_SIZE WORK_ITEM_SIZE SUB_GROUP_SIZE WARP_SIZE"),
    (Unit::Hexadecimal, "_ID_ _MASK_ BITFIELD"),
    (Unit::Bytes, "_SIZE_ ALIGNMENT IN_BYTES"),
];

/// Words that keep capitals.
const SPELLINGS: &str = "OpenCL C CXX IL ILs SPIR SPIRV SVM UUID LUID ICD ID IP PCI PCIe FP GPU \
    SIMD GFXIP EU EUs ME AVC YUV KHR EXT INTEL AMD NV ARM IMG QCOM";

fn look_up<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    let name = format!("{name}_");
    let row = table.iter().find(|(_, parts)| parts.split(' ').any(|part| name.contains(part)));
    row.map(|(found, _)| *found)
}

pub fn section(name: &str) -> Section {
    look_up(SECTIONS, name).unwrap_or(Section::Other)
}

/// What people look for first comes first in its section. The rest keep the registry's order.
pub fn rank(name: &str) -> usize {
    const FIRST: [&str; 4] = ["Name", "Vendor", "Version", "Driver version"];
    FIRST.iter().take_while(|first| **first != label(name)).count()
}

/// It applies only if the value is a number, or a list of them.
pub fn unit(name: &str) -> Option<Unit> {
    look_up(UNITS, name)
}

pub fn label(name: &str) -> String {
    let prefixes = ["CL_DEVICE_", "CL_PLATFORM_", "CL_ICDL_", "CL_"];
    let words = prefixes.iter().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let spell = |word: &str| match word {
        "MEM" => "memory".to_owned(),
        "OCL" => "OpenCL".to_owned(),
        _ => match SPELLINGS.split(' ').find(|known| known.eq_ignore_ascii_case(word)) {
            Some(known) => known.to_owned(),
            None => word.to_lowercase().replace("2d", " 2D").replace("3d", " 3D"),
        },
    };
    let mut label = words.split('_').map(spell).collect::<Vec<_>>().join(" ");
    label.get_mut(..1).map(str::make_ascii_uppercase);
    label
}

impl Unit {
    pub fn show(self, number: u64) -> String {
        match self {
            Self::Suffix(suffix) => format!("{number} {suffix}"),
            Self::Hexadecimal => format!("{number:#x}"),
            Self::Bytes if number < 1024 => format!("{number} bytes"),
            Self::Bytes => {
                let power = number.ilog(1024);
                let scaled = format!("{:.2}", number as f64 / 1024_f64.powi(power as i32));
                let scaled = scaled.trim_end_matches('0').trim_end_matches('.');
                let prefix = char::from(b" KMGTPE"[power as usize]);
                format!("{scaled} {prefix}iB ({number} bytes)")
            }
        }
    }
}
