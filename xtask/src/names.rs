//! The Rust names of C things. Each depends on its own item alone, so a new release renames nothing.

use heck::{ToSnakeCase, ToUpperCamelCase};

use crate::model::{GroupKind, Home, Model, Origin, Role, vendor};

/// Words whose capitals do not show where they start and end.
const IRREGULAR_WORDS: [&str; 6] = ["IDs", "D3D10", "D3D11", "DX9", "2D", "3D"];

/// `cl_image_format` gives `ImageFormat`.
pub fn type_name(c_name: &str) -> String {
    c_name.strip_prefix("cl_").unwrap_or(c_name).to_upper_camel_case()
}

/// `cl_platform_id` gives `Platform`.
pub fn handle_name(c_name: &str) -> String {
    type_name(c_name.strip_suffix("_id").unwrap_or(c_name))
}

/// A value of a property group is one key, so `cl_mem_properties` gives `MemProperty`.
pub fn group_name(c_name: &str, kind: GroupKind) -> String {
    match kind {
        GroupKind::Properties => type_name(&c_name.replace("_properties", "_property")),
        _ => type_name(c_name),
    }
}

/// The wrapper's builder for a list of these keys: `cl_mem_properties` gives `MemProperties`.
pub fn builder_name(keys: &str) -> String {
    let name = group_name(keys, GroupKind::Properties);
    if name.contains("Property") { name.replace("Property", "Properties") } else { name + "List" }
}

/// `clCreateProgramWithILKHR` gives `create_program_with_il_khr`.
pub fn function_name(command: &str, origin: &Origin) -> String {
    let untagged = untagged_name(command, origin);
    tag(command, origin).into_iter().fold(untagged, |name, tag| format!("{name}_{tag}"))
}

/// `clCreateProgramWithILKHR` gives `create_program_with_il`.
pub fn untagged_name(command: &str, origin: &Origin) -> String {
    let name = command.strip_prefix("cl").unwrap_or(command);
    let tag_bytes = tag(command, origin).map_or(0, |tag| tag.len());
    let mut name = name[..name.len() - tag_bytes].replace("GLsync", "GLSync");
    for word in IRREGULAR_WORDS {
        name = name.replace(word, &format!("_{}_", word.to_ascii_lowercase()));
    }
    name.to_snake_case()
}

/// The vendor that ends a command's name. It need not be the first, once another has adopted the extension.
fn tag(command: &str, origin: &Origin) -> Option<String> {
    let name = command.strip_prefix("cl").unwrap_or(command).to_ascii_lowercase();
    let mut vendors = origin.providers.iter().map(|provider| vendor(provider));
    vendors.find(|vendor| name.len() > vendor.len() && name.ends_with(vendor))
}

/// `clGetDeviceIDs` gives `device_ids`. A query also drops the name of its object, as the command
/// that releases the object spells it: `clGetMemObjectInfo` gives `info`.
pub fn method_name(model: &Model, command: &str, home: Home) -> String {
    let declared = &model.commands[command];
    let name = function_name(command, &declared.origin);
    let Some(rest) = name.strip_prefix("get_").filter(|rest| rest.starts_with(char::is_alphabetic))
    else {
        return name;
    };
    let Some(handle) = home.handle().filter(|_| declared.role == Some(Role::Query)) else {
        return rest.to_owned();
    };
    let noun = match model.counter(handle, Role::Release) {
        Some((release, counter)) => {
            untagged_name(release, &counter.origin).trim_start_matches("release_").to_owned()
        }
        None => handle_name(handle).to_snake_case(),
    };
    rest.strip_prefix(&format!("{noun}_")).unwrap_or(rest).to_owned()
}

/// `clGetDeviceIDs` gives `GetDeviceIds`.
pub fn record_name(command: &str, origin: &Origin) -> String {
    function_name(command, origin).to_upper_camel_case()
}

/// Drops `prefix`, or else the leading words that the group's name has too: in `cl_mem_object_type`,
/// `CL_MEM_OBJECT_BUFFER` gives `BUFFER`.
pub fn member_name(constant: &str, group: &str, prefix: Option<&str>) -> String {
    // A name without a capital could be that of a method.
    let starts_name =
        |rest: &&str| rest.starts_with(char::is_alphabetic) && rest.contains(char::is_uppercase);
    let mut rest = constant;
    if let Some(short) = prefix.and_then(|prefix| rest.strip_prefix(prefix)).filter(starts_name) {
        return short.to_owned();
    }
    let mut group_words = group.split('_');
    while let Some((word, tail)) = rest.split_once('_').filter(|(_, tail)| starts_name(tail)) {
        let only_vendor_is_left = group.rsplit('_').next() == Some(&tail.to_ascii_lowercase());
        if only_vendor_is_left || !group_words.any(|known| known.eq_ignore_ascii_case(word)) {
            break;
        }
        rest = tail;
    }
    rest.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_split_into_words() {
        for (command, provider, expected) in [
            ("clGetDeviceIDs", "CL_VERSION_1_0", "get_device_ids"),
            ("clEnqueueNDRangeKernel", "CL_VERSION_1_0", "enqueue_nd_range_kernel"),
            ("clCreateProgramWithILKHR", "cl_khr_il_program", "create_program_with_il_khr"),
            ("clCreateFromD3D10Texture2DKHR", "cl_khr_d3d10", "create_from_d3d10_texture_2d_khr"),
            ("clSetContentSizeBufferPoCL", "cl_pocl_content_size", "set_content_size_buffer_pocl"),
        ] {
            let origin = Origin { providers: vec![provider.to_owned()], ..Origin::default() };
            assert_eq!(function_name(command, &origin), expected);
        }
    }

    #[test]
    fn members_lose_what_their_group_says() {
        for (constant, group, prefix, expected) in [
            ("CL_MEM_OBJECT_BUFFER", "cl_mem_object_type", None, "BUFFER"),
            ("CL_DRIVER_VERSION", "cl_device_info", None, "DRIVER_VERSION"),
            ("CL_DEVICE_DEVICE_ENQUEUE", "cl_device_info", None, "DEVICE_ENQUEUE"),
            ("CL_DEVICE_TYPE", "cl_device_type", None, "DEVICE_TYPE"),
            ("CL_IMPORT_TYPE_ARM", "cl_import_type_arm", None, "TYPE_ARM"),
            ("CL_ME_MB_TYPE_8x8", "cl_me_mb_type", None, "TYPE_8x8"),
            ("CL_ADDRESS_CLAMP", "cl_addressing_mode", Some("CL_ADDRESS_"), "CLAMP"),
        ] {
            assert_eq!(member_name(constant, group, prefix), expected);
        }
    }
}
