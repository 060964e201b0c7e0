//! A trace in the formats of other tools. Each is written as it is read, in memory that does not grow with it.

mod chrome;
mod ctf;
mod parquet;

pub use self::chrome::export_chrome;
pub use self::ctf::export_ctf;
pub use self::parquet::export_parquet;
