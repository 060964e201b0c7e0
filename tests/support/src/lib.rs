//! What clforge's tests share.
//!
//! Whatever a machine may lack comes as a `Result<_, Missing>`. [`require!`] turns that into a skip
//! with a reason, or into a failure in CI. Anything else that goes wrong panics.
//!
//! ```no_run
//! use clforge_test_support::{on_each_driver, opencl_c_compiler, require, run};
//!
//! let source = "#include <CL/cl.h>\nint main(void) { cl_uint n; return clGetPlatformIDs(0, 0, &n); }";
//! on_each_driver(|_driver| {
//!     let program = require!(opencl_c_compiler()).compile(source, &[]);
//!     assert_eq!(run(&mut program.command()).stderr, "");
//! });
//! ```

mod artifact;
mod c;
mod child;
mod driver;
mod find;
mod process;
mod skip;

pub use crate::artifact::{binary, cdylib, example, rlib};
pub use crate::c::{Compiler, Program, c_compiler, opencl_c_compiler};
pub use crate::child::{is_child, on_driver, on_drivers, on_each_driver, on_mock, rerun};
pub use crate::driver::Driver;
pub use crate::find::{python_with, registry, root, tool};
pub use crate::process::{Environment, Output, eventually, run, run_build, run_unchecked};
pub use crate::skip::Missing;
