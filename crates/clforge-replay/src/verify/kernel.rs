//! A kernel's parameters and arguments.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::rc::Rc;

use clforge::ChannelType;
use clforge::cl::{
    self, KernelArgAccessQualifier, KernelArgAddressQualifier, KernelArgInfo,
    KernelArgTypeQualifier, KernelInfo,
};

use super::Scalar;
use super::indirect::Indirect;
use super::marks::{Launch, View};
use crate::report::Site;
use crate::script::{Arg, Place};

/// What a driver tells of a parameter. For a program that was not built from source, that may be only its index.
#[derive(Debug, Default, PartialEq)]
pub struct Param {
    pub index: u32,
    pub name: String,
    pub type_name: String,
    /// Its type, or that of what it points to, or that of a vector's lanes.
    pub scalar: Option<Scalar>,
    pub is_local: bool,
    pub is_constant: bool,
}

#[derive(Clone)]
pub struct Argument<'t> {
    pub value: Arg,
    pub size: usize,
    pub(super) view: Option<View<'t>>,
}

#[derive(Clone, Default)]
pub struct Kernel<'t> {
    pub name: Rc<str>,
    pub params: Vec<Rc<Param>>,
    pub args: BTreeMap<u32, Argument<'t>>,
    /// It may reach allocations that are not its arguments.
    pub is_indirect: bool,
}

impl Param {
    fn of(kernel: &cl::Kernel, index: u32) -> clforge::Result<Self> {
        let space = kernel.arg_info(index, KernelArgInfo::ADDRESS_QUALIFIER)?;
        let qualifiers = kernel.arg_info(index, KernelArgInfo::TYPE_QUALIFIER)?;
        let access = kernel.arg_info(index, KernelArgInfo::ACCESS_QUALIFIER)?;
        let type_name = kernel.arg_info(index, KernelArgInfo::TYPE_NAME)?;
        Ok(Self {
            index,
            name: kernel.arg_info(index, KernelArgInfo::NAME)?,
            scalar: scalar_named(&type_name),
            type_name,
            is_local: space == KernelArgAddressQualifier::LOCAL,
            is_constant: space == KernelArgAddressQualifier::CONSTANT
                || qualifiers.contains(KernelArgTypeQualifier::CONST)
                || access == KernelArgAccessQualifier::READ_ONLY,
        })
    }

    /// It is a vector of three, or points to such.
    pub fn is_triple(&self) -> bool {
        self.scalar.is_some() && pointee(&self.type_name).ends_with('3')
    }
}

/// The name of a type, or of what it points to, in one spelling.
pub fn pointee(type_name: &str) -> String {
    type_name.trim_end_matches(['*', ' ']).replace("unsigned ", "u")
}

fn scalar_named(type_name: &str) -> Option<Scalar> {
    let name = pointee(type_name);
    let base = ["16", "8", "4", "3", "2"].iter().find_map(|lanes| name.strip_suffix(lanes));
    let base = base.unwrap_or(&name);
    let size_among =
        |names: &[&str], name| names.iter().position(|it| *it == name).map(|at| 1 << at);
    let integers = ["char", "short", "int", "long"];
    let float =
        size_among(&["half", "float", "double"], base).map(|size: usize| Scalar::Float(2 * size));
    let unsigned = base.strip_prefix('u').and_then(|base| size_among(&integers, base));
    float.or(size_among(&integers, base).map(Scalar::Signed)).or(unsigned.map(Scalar::Unsigned))
}

pub fn channel_scalar(channel: ChannelType) -> Option<Scalar> {
    Some(match channel {
        ChannelType::SNORM_INT8 => Scalar::SignedFraction(1),
        ChannelType::SNORM_INT16 => Scalar::SignedFraction(2),
        ChannelType::UNORM_INT8 => Scalar::UnsignedFraction(1),
        ChannelType::UNORM_INT16 => Scalar::UnsignedFraction(2),
        ChannelType::SIGNED_INT8 => Scalar::Signed(1),
        ChannelType::SIGNED_INT16 => Scalar::Signed(2),
        ChannelType::SIGNED_INT32 => Scalar::Signed(4),
        ChannelType::UNSIGNED_INT8 => Scalar::Unsigned(1),
        ChannelType::UNSIGNED_INT16 => Scalar::Unsigned(2),
        ChannelType::UNSIGNED_INT32 => Scalar::Unsigned(4),
        ChannelType::HALF_FLOAT => Scalar::Float(2),
        ChannelType::FLOAT => Scalar::Float(4),
        _ => return None,
    })
}

impl<'t> Kernel<'t> {
    pub(super) fn of(kernel: &cl::Kernel) -> Self {
        let param = |index| Param::of(kernel, index).unwrap_or(Param { index, ..Param::default() });
        Self {
            name: kernel.info(KernelInfo::FUNCTION_NAME).unwrap_or_default().into(),
            params: (0..kernel.info(KernelInfo::NUM_ARGS).unwrap_or(0))
                .map(param)
                .map(Rc::new)
                .collect(),
            ..Self::default()
        }
    }

    /// Whether it may write the memory that a parameter stands for.
    pub fn may_write(&self, param: &Param) -> bool {
        let view = self.args.get(&param.index).and_then(|arg| arg.view.as_ref());
        !param.is_constant && view.is_some_and(|view| !view.is_read_only)
    }

    pub(super) fn launch(&self, site: Site<'t>, number: u64, indirect: &Indirect<'t>) {
        let launch = |param| Rc::new(Launch { site, number, kernel: self.name.clone(), param });
        if self.is_indirect {
            indirect.add(launch(None));
        }
        let written =
            self.params.iter().filter(|param| self.may_write(param)).filter_map(|param| {
                let arg = self.args.get(&param.index)?;
                let offset =
                    if let Arg::Pointer(Place::Within(_, offset)) = arg.value { offset } else { 0 };
                Some((offset, arg.view.as_ref()?, param))
            });
        // Where pointers share an allocation, each is taken to reach as far as the next. Of equal ones the first counts.
        let mut written: Vec<_> = written.collect();
        written.sort_by_key(|(offset, _, param)| (*offset, Reverse(param.index)));
        for (offset, view, param) in written {
            view.launched(offset, launch(Some(param.clone())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_built_in_types_have_a_scalar() {
        assert_eq!(scalar_named("double16*"), Some(Scalar::Float(8)));
        assert_eq!(scalar_named("unsigned short *"), Some(Scalar::Unsigned(2)));
        assert_eq!(scalar_named("long3"), Some(Scalar::Signed(8)));
        for name in ["real*", "float32*", "uint64", "ufloat", "struct float4*", ""] {
            assert_eq!(scalar_named(name), None, "{name}");
        }
    }
}
