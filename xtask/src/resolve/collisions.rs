//! Refuses names that the generated code could not use, or that would collide there.

use std::collections::HashMap;

use heck::ToSnakeCase;

use super::Resolver;
use crate::c::{Primitive, is_identifier};
use crate::model::{GroupKind, Member, Param, Role, Shape, TypeKind};
use crate::names;
use crate::problem::{Place, Problems};

/// What the generated crates and Rust's prelude define beside the registry's names.
const TAKEN: &str = "API Address AnyCall ArgValue Box BuildLog Bytes CStr Call Callback Clone \
    Constant Copy Debug DecodeError Default Encode Eq Err Error ErrorKind Extension Fixed From \
    FromBytes Group Hash Id InfoName Into Iterator Key LoadError NoEvent NoRecord None Ok Option \
    Ord ParseError PartialEq PartialOrd Pointer PropertyList Query Result Routes STAND_IN Self \
    Send Sized Some String Sync Tagged Text TryFrom Undecoded Value Vec WaitList";

/// What every handle of the wrapper has beside its commands.
const TAKEN_METHODS: &str = "clone drop from_raw into_raw raw";

const RENAME: &str = "rename it";
const RENAME_MEMBER: &str = "rename it, or give its group a `prefix`, as docs/overlay.md explains";

impl Resolver<'_> {
    /// A trace holds only the number, so one name's answers would be read as the other's. The registry's own
    /// aliases are let be, retired ones too: their types differ only in name.
    pub(super) fn check_shared_values(&mut self) {
        for (group, facts) in &self.model.groups {
            for (position, member) in facts.members.iter().enumerate() {
                let value =
                    |member: &Member| self.model.constants.get(&member.name).map(|it| &it.value);
                let place = |member: &Member| &self.registry.constants[&member.name].place;
                let clash = facts.members[..position].iter().find(|other| {
                    member.content().zip(other.content()).is_some_and(|(own, others)| own != others)
                        && place(member).file != place(other).file
                        && !self.registry.retired.contains_key(&member.name)
                        && value(member) == value(other)
                });
                if let Some(other) = clash {
                    let cause = format!(
                        "{} has the same value in {group} as {}, at {}, but another type",
                        member.name,
                        other.name,
                        place(other)
                    );
                    let remedy = "give the newer one a value from a range that Khronos has reserved for its vendor";
                    self.problems.push(place(member).problem(cause, remedy));
                }
            }
        }
    }

    /// Names in C's usual styles keep clear of Rust's keywords, primitives and variables.
    pub(super) fn check_styles(&mut self) {
        let registry = self.registry;
        let mut check = |name: &str, place: &Place, fits: bool, style: &str| {
            if !is_identifier(name) || !fits {
                let remedy = format!("use letters, digits and `_`, and start with {style}");
                self.problems
                    .push(place.problem(format!("the name `{name}` cannot be used"), remedy));
            }
        };
        let capital = |name: &str| name.starts_with(|c: char| c.is_ascii_uppercase());
        for (name, raw) in &registry.types {
            check(name, &raw.place, name.starts_with("cl_") || capital(name), "`cl_` or a capital");
        }
        let constants = registry.constants.iter().map(|(name, raw)| (name, &raw.place));
        for (name, place) in
            constants.chain(registry.macros.iter().map(|(name, raw)| (name, &raw.place)))
        {
            check(name, place, capital(name), "a capital");
        }
        for (name, raw) in &registry.commands {
            check(
                name,
                &raw.place,
                name.strip_prefix("cl").is_some_and(capital),
                "`cl` and a capital",
            );
        }
        for (name, raw) in &registry.providers {
            match raw.version {
                Some(_) => check(name, &raw.place, name.starts_with("CL_"), "`CL_`"),
                None => check(
                    name,
                    &raw.place,
                    name.contains('_') && name.starts_with('c') && !name.starts_with("c_"),
                    "`cl_`",
                ),
            }
        }
        for (name, entry) in self.overlay.groups.iter() {
            check(name, &entry.place, name.starts_with("cl_"), "`cl_`");
        }
    }

    pub(super) fn check_collisions(&mut self) {
        let (registry, model) = (self.registry, &self.model);
        let mut problems = Problems::default();
        let group_place =
            |name: &str| match (registry.types.get(name), model.groups[name].members.first()) {
                (None, Some(member)) => &registry.constants[&member.name].place,
                _ => &registry.types[name].place,
            };

        let (mut c, mut tags) = (NameSpace::reserved(), HashMap::new());
        for (name, raw) in &registry.types {
            c.claim(name, name, &raw.place, &mut problems);
            let TypeKind::Handle { tag, .. } = &model.types[name].kind else { continue };
            match tags.insert(tag, name) {
                None => c.claim(tag, name, &raw.place, &mut problems),
                Some(first) => problems.push(raw.place.problem(
                    format!("{first} and {name} both point to `struct {tag}`"),
                    "make the newer one another name in the overlay: `types.NEWER = { type = \"OLDER\" }`",
                )),
            }
        }
        for (name, declared) in &model.types {
            if let TypeKind::Vector { of, .. } = &declared.kind {
                c.claim(name, of, &registry.types[of].place, &mut problems);
            }
        }
        for (name, raw) in &registry.constants {
            c.claim(name, name, &raw.place, &mut problems);
        }
        for (name, raw) in &registry.macros {
            c.claim(name, name, &raw.place, &mut problems);
        }
        for (name, raw) in &registry.commands {
            c.claim(name, name, &raw.place, &mut problems);
            c.claim(&format!("{name}_fn"), name, &raw.place, &mut problems);
        }
        for (name, group) in model.groups.iter().filter(|(name, group)| group.c_type != **name) {
            c.claim(
                name,
                &format!("a group of {}", group.c_type),
                group_place(name),
                &mut problems,
            );
        }

        // The wrapper's root has groups, structs, handles and builders side by side.
        let mut types = NameSpace::reserved();
        for (name, command) in &model.commands {
            let place = &registry.commands[name].place;
            types.claim(&names::record_name(name, &command.origin), name, place, &mut problems);
            c.check_params(&command.params, place, &mut problems);
        }
        for (name, _, fields) in model.structs() {
            let place = &registry.types[name].place;
            types.claim(&names::type_name(name), name, place, &mut problems);
            let fields =
                fields.iter().flat_map(|field| [&field.name].into_iter().chain(&field.aliases));
            c.check_variables(fields, place, &mut problems);
        }
        for raw in registry.macros.values() {
            c.check_variables(&raw.params, &raw.place, &mut problems);
        }
        for (name, _) in model.handles() {
            types.claim(
                &names::handle_name(name),
                name,
                &registry.types[name].place,
                &mut problems,
            );
        }
        for (name, group) in &model.groups {
            types.claim(
                &names::group_name(name, group.kind),
                name,
                group_place(name),
                &mut problems,
            );
            if group.kind == GroupKind::Properties {
                let builder = format!("the builder of {name}");
                types.claim(&names::builder_name(name), &builder, group_place(name), &mut problems);
            }
            let mut members = NameSpace { owners: HashMap::new(), remedy: RENAME_MEMBER };
            for member in &group.members {
                let place = &registry.constants[&member.name].place;
                members.claim(&member.short, &member.name, place, &mut problems);
            }
        }
        self.problems.0.extend(problems.0);
    }

    /// A method drops words of its command's name, so two commands can come to share one.
    pub(super) fn check_methods(&mut self) {
        let (model, owned) = (&self.model, self.model.owned_handles());
        let mut objects = HashMap::new();
        for (name, command) in model.commands.iter().filter(|(_, it)| it.role != Some(Role::Loader))
        {
            let home = model.home(command, &owned);
            let methods =
                objects.entry(home.handle()).or_insert_with(|| NameSpace::with(TAKEN_METHODS));
            let method = names::method_name(model, name, home);
            let transfers = matches!(command.role, Some(Role::Read | Role::Write));
            let blocking_form = method.strip_prefix("enqueue_").filter(|_| transfers);
            for method in [method.as_str()].into_iter().chain(blocking_form) {
                methods.claim(
                    method,
                    name,
                    &self.registry.commands[name].place,
                    &mut self.problems,
                );
            }
        }
    }
}

struct NameSpace {
    /// What each Rust name stands for.
    owners: HashMap<String, String>,
    remedy: &'static str,
}

impl NameSpace {
    fn reserved() -> Self {
        Self::with(TAKEN)
    }

    fn with(taken: &str) -> Self {
        let taken = taken.split_whitespace().map(|name| (name.into(), "a part of clforge".into()));
        Self { owners: taken.collect(), remedy: RENAME }
    }

    fn claim(&mut self, rust_name: &str, c_name: &str, place: &Place, problems: &mut Problems) {
        let cause = if !is_identifier(rust_name) {
            format!("{c_name} would be `{rust_name}` in Rust, which is not a name")
        } else if let Some(other) = self.owners.insert(rust_name.to_owned(), c_name.to_owned()) {
            format!("{other} and {c_name} would both be `{rust_name}` in Rust")
        } else {
            return;
        };
        problems.push(place.problem(cause, self.remedy));
    }

    fn check_params(&self, params: &[Param], place: &Place, problems: &mut Problems) {
        self.check_variables(params.iter().map(|param| &param.name), place, problems);
        let mut arguments = Self { owners: HashMap::new(), remedy: RENAME };
        for param in params {
            arguments.claim(&param.name.to_snake_case(), &param.name, place, problems);
            if let Shape::Callback { params, .. } = &param.shape {
                self.check_params(params, place, problems);
            }
        }
    }

    /// Emitters step around a word of their own by adding `_`, so that must not tell two apart.
    fn check_variables<'a>(
        &self,
        names: impl IntoIterator<Item = &'a String>,
        place: &Place,
        problems: &mut Problems,
    ) {
        let mut variables = Self { owners: HashMap::new(), remedy: RENAME };
        for name in names {
            if self.owners.contains_key(name) || Primitive::from_c(name).is_some() {
                let cause = format!("`{name}` names both a parameter or field and something else");
                problems.push(place.problem(cause, RENAME));
            }
            variables.claim(name.trim_end_matches('_'), name, place, problems);
        }
    }
}
