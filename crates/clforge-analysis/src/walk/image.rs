//! How much memory an image takes, leaving aside what a driver adds for padding.

use clforge_api::Value;
use clforge_trace::AnyCall;

pub struct Layout {
    /// Zero if the format is not known.
    pub pixel_bytes: u32,
    pub bytes: u64,
    /// The object whose memory it shares.
    pub parent: Option<u64>,
}

impl Layout {
    pub fn of(call: &AnyCall) -> Self {
        // The older commands take as parameters what the newer have in a struct.
        let field = |name| call.arg("image_desc").and_then(|it| it.get(name)).or(call.arg(name));
        let number = |name| field(name).and_then(Value::bits).filter(|&number| number != 0);
        let format = |name| constant_name(call.arg("image_format")?.get(name));
        let pixel_bytes = format("image_channel_order")
            .zip(format("image_channel_data_type"))
            .map_or(0, |(order, data_type)| pixel_bytes(order, data_type));
        // Extents that the type does not use may hold anything.
        let shape = constant_name(field("image_type"));
        let has = |part| shape.is_none_or(|shape| shape.contains(part));
        let extents = [
            ("image_width", true),
            ("image_height", has("2D") || has("3D")),
            ("image_depth", has("3D")),
            ("image_array_size", has("ARRAY")),
        ];
        let used = extents.into_iter().filter(|(_, is_used)| *is_used);
        let bytes =
            used.filter_map(|(name, _)| number(name)).fold(pixel_bytes.into(), u64::saturating_mul);
        Self { pixel_bytes, bytes, parent: number("buffer").or(number("mem_object")) }
    }
}

fn constant_name<'s>(value: Option<&Value<'s>>) -> Option<&'s str> {
    if let Value::Constant(constant) = value? { constant.name() } else { None }
}

/// The names spell it out: `CL_RGBA` has four channels, and `CL_UNORM_SHORT_565` packs all into a short.
fn pixel_bytes(order: &str, data_type: &str) -> u32 {
    let letters = order.trim_start_matches("CL_").trim_start_matches('s');
    let is_list = letters.chars().all(|letter| "RGBAx".contains(letter));
    let channels = if is_list { letters.len() as u32 } else { 1 };
    match data_type {
        _ if data_type.contains("SHORT_") => 2,
        _ if data_type.contains("101010") || data_type.contains("INT24") => 4,
        _ if data_type.ends_with("INT8") => channels,
        _ if data_type.ends_with("INT32") || data_type == "CL_FLOAT" => 4 * channels,
        _ => 2 * channels,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn pixels_have_the_sizes_of_the_specification() {
        for (order, data_type, bytes) in [
            ("CL_RGBA", "CL_FLOAT", 16),
            ("CL_sRGBA", "CL_UNORM_INT8", 4),
            ("CL_RG", "CL_HALF_FLOAT", 4),
            ("CL_RGB", "CL_UNORM_SHORT_565", 2),
            ("CL_RGBA", "CL_UNORM_INT_101010_2", 4),
            ("CL_LUMINANCE", "CL_SNORM_INT16", 2),
            ("CL_DEPTH", "CL_FLOAT", 4),
        ] {
            assert_eq!(super::pixel_bytes(order, data_type), bytes, "{order} {data_type}");
        }
    }
}
