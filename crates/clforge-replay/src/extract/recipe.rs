//! How the program of each kernel was made.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use clforge::cl::schema::Role;

use crate::data::digest;
use crate::script::{Arg, Call, Id, kind};

#[derive(Clone)]
pub struct Recipe {
    pub code: Rc<Code>,
    pub options: String,
    /// The name and the text of each header that it was compiled with.
    pub headers: Vec<(String, Recipe)>,
    /// Specialisation constants.
    pub constants: Vec<(usize, Vec<u8>)>,
    /// Those that have been set since the last build.
    later_constants: Vec<(usize, Vec<u8>)>,
    /// It is that of the binary that the program was loaded from, whatever options that is then built with.
    is_reloaded: bool,
}

pub enum Code {
    Source(Vec<u8>),
    Il(Vec<u8>),
    Binary(Vec<u8>),
    Linked(Vec<Recipe>),
}

impl Recipe {
    pub fn has_binary(&self) -> bool {
        match &*self.code {
            Code::Linked(parts) => parts.iter().any(Self::has_binary),
            code => matches!(code, Code::Binary(_)),
        }
    }
}

#[derive(Default)]
pub struct Recipes {
    /// Of programs and of kernels.
    objects: HashMap<Id, Recipe>,
    /// By the digest of a binary that the program asked for.
    binaries: HashMap<u64, Recipe>,
    /// That of the launch. A program may have other options or another binary for each.
    device: Option<Id>,
    /// The programs that have been built for it.
    built: HashSet<Id>,
}

fn text(arg: Option<&Arg>) -> String {
    String::from_utf8_lossy(arg.and_then(Arg::bytes).unwrap_or_default()).into_owned()
}

impl Recipes {
    pub fn new(device: Option<Id>) -> Self {
        Self { device, ..Self::default() }
    }

    pub fn get(&self, kernel: Id) -> Option<&Recipe> {
        self.objects.get(&kernel)
    }

    pub fn enter(&mut self, call: &Call) -> Option<()> {
        if call.has_failed || call.omission.is_some() {
            return None;
        }
        let given = call.object(kind::PROGRAM).or(call.object(kind::KERNEL));
        if let Some(program) = call.made(kind::PROGRAM) {
            self.objects.insert(program, self.created(call)?);
        } else if call.made(kind::KERNEL).is_some() || !call.binaries.is_empty() {
            let recipe = self.objects.get(&given?)?.clone();
            self.objects.extend(call.made.iter().map(|made| (made.id, recipe.clone())));
            self.binaries.extend(call.binaries.iter().map(|digest| (*digest, recipe.clone())));
        } else if call.role() == Some(Role::Build) {
            if call.object(kind::DEVICE).is_none() || self.position(call).is_some() {
                self.built.insert(given?);
            } else if self.built.contains(&given?) {
                return None;
            }
            let names = call.arg("header_include_names").into_iter().flat_map(Arg::items);
            let headers = names.zip(self.listed(call, "input_headers")?);
            let headers = headers.map(|(name, header)| (text(Some(name)), header)).collect();
            let recipe = self.objects.get_mut(&given?)?;
            if !recipe.is_reloaded {
                (recipe.options, recipe.headers) = (text(call.arg("options")), headers);
                recipe.constants.append(&mut recipe.later_constants);
            }
        } else if let Some(value) = call.arg("spec_value").and_then(Arg::bytes) {
            self.objects
                .get_mut(&given?)?
                .later_constants
                .push((call.number("spec_id")?, value.to_vec()));
        }
        Some(())
    }

    /// Where the launch's device is among the call's.
    fn position(&self, call: &Call) -> Option<usize> {
        call.objects(kind::DEVICE).position(|id| Some(id) == self.device)
    }

    fn listed(&self, call: &Call, param: &str) -> Option<Vec<Recipe>> {
        let programs = call.arg(param).into_iter().flat_map(Arg::ids);
        programs.map(|id| self.objects.get(&id).cloned()).collect()
    }

    fn created(&self, call: &Call) -> Option<Recipe> {
        let code = if let Some(strings) = call.arg("strings") {
            // A length may count a NUL, which would end the whole.
            let texts = strings.items().filter_map(Arg::bytes);
            Code::Source(
                texts.flat_map(|text| text.iter().copied().take_while(|byte| *byte != 0)).collect(),
            )
        } else if let Some(binaries) = call.arg("binaries") {
            let binary =
                binaries.items().skip(self.position(call).unwrap_or(0)).find_map(Arg::bytes)?;
            if let Some(origin) = self.binaries.get(&digest(binary)) {
                return Some(Recipe { is_reloaded: true, ..origin.clone() });
            }
            Code::Binary(binary.to_vec())
        } else if let Some(il) = call.arg("il") {
            Code::Il(il.bytes()?.to_vec())
        } else {
            call.arg("input_programs")?;
            Code::Linked(self.listed(call, "input_programs")?)
        };
        let (headers, constants, later_constants) = Default::default();
        let options = text(call.arg("options"));
        Some(Recipe {
            code: Rc::new(code),
            options,
            headers,
            constants,
            later_constants,
            is_reloaded: false,
        })
    }
}
