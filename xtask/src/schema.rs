//! The schema's types, shared with `clforge-api` so that `schema.json` and its reader cannot drift.

#[path = "../../templates/support/clforge-api/schema/terms.rs"]
mod terms;
#[path = "../../templates/support/clforge-api/schema/types.rs"]
mod types;

pub use self::terms::*;
pub use self::types::*;
