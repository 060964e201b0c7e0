//! The words that the model and the schema share. The generator compiles this file too.

#[cfg(feature = "serde")]
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Primitive {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    Isize,
    Usize,
    F32,
    F64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum GroupKind {
    Enum,
    Bool,
    Flags,
    /// Major, minor and patch in one integer.
    Version,
    /// The names that a query or a setter takes. Each has a payload.
    Info,
    /// The keys of a property list. Each has a payload.
    Properties,
}

/// Which of a member's two types a selected block has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Part {
    #[default]
    Value,
    Input,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Space {
    /// The program's own memory.
    Host,
    /// An SVM or USM allocation.
    Shared,
    /// Either of those.
    Any,
    /// A mapped region of a buffer or an image.
    Mapped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Direction {
    #[default]
    In,
    Out,
    InOut,
}

/// What happens to the reference or the allocation that a parameter carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Ownership {
    #[default]
    Borrowed,
    /// The caller gets it, and must release or free it.
    Created,
    /// The caller gives it up.
    Consumed,
}

/// What a command does beyond its signature. Code that keeps state matches on this, never on names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(Serialize, Deserialize), serde(rename_all = "snake_case"))]
pub enum Role {
    Retain,
    Release,
    /// Answers an info name.
    Query,
    /// Lists the platforms.
    Platforms,
    /// Passes between the loader and a driver or a layer. No program calls it.
    Loader,
    ExtensionLookup,
    CreateQueue,
    SetQueueProperties,
    CreateKernel,
    CloneKernel,
    /// Makes a program from code that the driver does not check: a binary or an IL.
    LoadCode,
    /// Builds, compiles or links.
    Build,
    KernelArg,
    /// Sets an argument to an SVM, USM or device address.
    KernelArgPointer,
    KernelExecInfo,
    /// Enqueues a kernel, or records one in a command buffer.
    Launch,
    /// Enqueues a host function.
    NativeLaunch,
    /// Copies from a memory object to the host.
    Read,
    /// Copies from the host to a memory object.
    Write,
    /// Copies between memory objects.
    Copy,
    Fill,
    Map,
    Unmap,
    SharedAlloc,
    SharedFree,
    SharedCopy,
    SharedFill,
    SharedMap,
    SharedUnmap,
    /// Enqueues a wait for events or for all earlier commands, which later ones do not share.
    Marker,
    /// Enqueues such a wait, and holds back the later commands too.
    Barrier,
    /// Lets enqueued work start.
    Flush,
    /// Returns when enqueued work has ended.
    Wait,
    CreateUserEvent,
    SetUserEventStatus,
    /// Shares an object with another API or process, such as OpenGL.
    Interop,
}
