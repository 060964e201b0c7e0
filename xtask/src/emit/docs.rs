//! The sentences that generated documentation shares. None comes from the registry's prose.

use crate::model::{Model, Origin, vendor};

const PAGES: &str = "https://registry.khronos.org/OpenCL/sdk/3.0/docs/man/html";
const VENDOR_TEXTS: &str = "https://github.com/KhronosGroup/OpenCL-Registry/tree/main/extensions";

/// "OpenCL 1.2", or the name of an extension.
pub fn provider(model: &Model, name: &str) -> String {
    match model.providers[name].version {
        Some([major, minor]) => format!("OpenCL {major}.{minor}"),
        None => format!("`{name}`"),
    }
}

/// "From OpenCL 1.0; deprecated in 2.0."
pub fn availability(model: &Model, origin: &Origin) -> String {
    if origin.providers.is_empty() {
        return "In no version or extension.".to_owned();
    }
    let providers: Vec<String> =
        origin.providers.iter().map(|name| provider(model, name)).collect();
    let mut text = format!("From {}", providers.join(" or "));
    if let Some(version) = &origin.deprecated {
        text += &format!("; deprecated in {version}");
    }
    text + if origin.experimental { " (experimental)." } else { "." }
}

/// The text of a version or an extension. Vendors' texts have no common form of address.
pub fn provider_url(name: &str) -> String {
    match vendor(name).as_str() {
        "khr" | "ext" => format!("{PAGES}/{name}.html"),
        "core" => format!("{PAGES}/"),
        vendor => format!("{VENDOR_TEXTS}/{vendor}"),
    }
}

/// A link to the command's reference page, or else to its extension.
pub fn command_link(name: &str, origin: &Origin) -> String {
    let url = match origin.providers.first() {
        Some(extension) if vendor(extension) != "core" => provider_url(extension),
        _ => format!("{PAGES}/{name}.html"),
    };
    format!("[`{name}`]({url})")
}

/// One line that links to a command and says who provides it.
pub fn command(model: &Model, name: &str) -> String {
    let origin = &model.commands[name].origin;
    format!("{}. {}", command_link(name, origin), availability(model, origin))
}
