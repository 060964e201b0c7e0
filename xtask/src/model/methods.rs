//! How commands attach to objects. The safe wrapper is laid out by this.

use std::collections::{HashMap, VecDeque};

use super::{Command, Content, Direction, Element, Model, Param, Role, Shape, TypeKind};

/// Where a command becomes a function.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Home<'m> {
    /// A method, whose `self` is this parameter.
    Receiver(&'m str, &'m Param),
    /// A method of the platform, which is needed only to look the command up.
    Platform(&'m str),
    /// An associated function of the type that it makes, or of the list that it takes.
    Type(&'m str),
    Free,
}

impl<'m> Home<'m> {
    pub fn handle(self) -> Option<&'m str> {
        match self {
            Self::Receiver(handle, _) | Self::Platform(handle) | Self::Type(handle) => Some(handle),
            Self::Free => None,
        }
    }
}

/// A query that names the object that another belongs to.
pub struct ParentQuery<'m> {
    pub command: &'m str,
    pub name: &'m str,
    pub parent: &'m str,
}

impl Model {
    /// The handle type of platforms.
    pub fn platform(&self) -> Option<&str> {
        let lister =
            self.commands.values().find(|command| command.role == Some(Role::Platforms))?;
        lister.params.iter().find_map(|param| param.shape.handle())
    }

    /// The command that retains or releases `handle`; the core's, if there are several.
    pub fn counter(&self, handle: &str, role: Role) -> Option<(&String, &Command)> {
        let counts = |(_, command): &(&String, &Command)| {
            command.role == Some(role)
                && matches!(&command.params[..], [only] if only.c_type.is(handle))
        };
        let counters = self.commands.iter().filter(counts);
        counters.min_by_key(|(_, command)| self.core_since(&command.origin).is_none())
    }

    pub fn is_exclusive(&self, handle: &str) -> bool {
        let kind = self.types.get(handle).map(|found| &found.kind);
        matches!(kind, Some(TypeKind::Handle { exclusive: true, .. }))
    }

    /// The handle types whose life a wrapper can know: platforms, and those that are counted.
    pub fn owned_handles(&self) -> Vec<&str> {
        let counted =
            |name| [Role::Retain, Role::Release].map(|role| self.counter(name, role).is_some());
        let names = self.handles().map(|(name, _)| name.as_str());
        names.filter(|name| Some(*name) == self.platform() || counted(name) == [true; 2]).collect()
    }

    /// `owned` is [`Self::owned_handles`].
    pub fn home<'m>(&'m self, command: &'m Command, owned: &[&'m str]) -> Home<'m> {
        let owned = |param: &'m Param| param.shape.handle().filter(|name| owned.contains(name));
        let inputs = command.params.iter().filter(|param| param.direction == Direction::In);
        let mut handles = inputs.filter_map(|param| Some((owned(param)?, param)));
        let by_value =
            |(_, param): &(_, &Param)| matches!(param.shape, Shape::Value(_)) && !param.nullable;
        if let Some((handle, param)) = handles.clone().find(by_value) {
            return Home::Receiver(handle, param);
        }
        let list = handles.find(|(_, param)| matches!(param.shape, Shape::Array { .. }));
        match (self.platform(), owned(&command.result).or(list.map(|(handle, _)| handle))) {
            (Some(platform), _) if list.is_none() && self.core_since(&command.origin).is_none() => {
                Home::Platform(platform)
            }
            (_, Some(handle)) => Home::Type(handle),
            (_, None) => Home::Free,
        }
    }

    /// For each object of the core, the first step of the shortest way to its platform.
    pub fn parent_queries(&self) -> HashMap<&str, ParentQuery<'_>> {
        let is_core_query = |(_, command): &(_, &Command)| {
            command.role == Some(Role::Query) && self.core_since(&command.origin).is_some()
        };
        let queries: Vec<_> = self.commands.iter().filter(is_core_query).collect();
        let (mut found, mut reached) = (HashMap::new(), VecDeque::from_iter(self.platform()));
        while let Some(parent) = reached.pop_front() {
            for (child, _) in
                self.handles().filter(|(child, _)| Some(child.as_str()) != self.platform())
            {
                let ask =
                    |&(name, command)| self.query_for(String::as_str(name), command, child, parent);
                if !found.contains_key(child.as_str())
                    && let Some(query) = queries.iter().find_map(ask)
                {
                    found.insert(child.as_str(), query);
                    reached.push_back(child);
                }
            }
        }
        found
    }

    fn query_for<'m>(
        &'m self,
        command: &'m str,
        declared: &Command,
        child: &str,
        parent: &'m str,
    ) -> Option<ParentQuery<'m>> {
        let [object, selector, _, _, _] = &declared.params[..] else { return None };
        let group = selector.shape.group().filter(|_| object.c_type.is(child))?;
        let member = self.groups[group].members.iter().find(|member| {
            let Some(payload) = member.payload.as_ref().filter(|it| !it.nullable) else {
                return false;
            };
            matches!(&payload.content,
                Content::One(Element::Handle(name)) | Content::List(Element::Handle(name))
                    if name == parent)
        })?;
        Some(ParentQuery { command, name: &member.name, parent })
    }
}
