//! Follows a crate's `pub mod` and `pub use` to the items that callers can name.

use std::collections::{BTreeMap, HashSet};

use syn::{Item, UseTree, Visibility};

use super::signatures::{self, is_promised};
use crate::output::Files;
use crate::problem::{Place, Result};

/// Far more than any crate here needs. It ends a cycle of re-exports.
const MAX_HOPS: usize = 16;

type ModulePath = Vec<String>;

enum Export<'a> {
    Item(&'a Item),
    Module(ModulePath),
    /// From another crate.
    Elsewhere(String),
}

struct Crate {
    modules: BTreeMap<ModulePath, Vec<Item>>,
}

pub fn lines(files: &Files, package: &str) -> Result<Vec<String>> {
    let mut source = Crate { modules: BTreeMap::new() };
    source.load(files, package, Vec::new())?;
    let root = package.replace('-', "_");
    let (mut lines, mut public) = (Vec::new(), HashSet::new());
    source.describe(&[], &root, &mut lines, &mut public);

    let items = || source.modules.values().flatten();
    let defined = items().filter_map(signatures::name).map(|(name, _)| name);
    let private: HashSet<String> = defined.filter(|name| !public.contains(name)).collect();
    let members = items().flat_map(|item| signatures::attached(item, &public, &private));
    lines.extend(members.map(|line| format!("{root}::{line}")));
    Ok(lines)
}

impl Crate {
    fn load(&mut self, files: &Files, package: &str, module: ModulePath) -> Result<()> {
        let stem = if module.is_empty() { "lib".to_owned() } else { module.join("/") };
        let names = [".rs", "/mod.rs"].map(|end| format!("{package}/src/{stem}{end}"));
        let Some((name, text)) = names.iter().find_map(|name| files.get_key_value(name)) else {
            return Ok(());
        };
        let file = syn::parse_file(text).map_err(|error| {
            Place::file(name)
                .problem(format!("this is not Rust: {error}"), "correct it, or its template")
        })?;
        self.add(files, package, module, file.items)
    }

    fn add(
        &mut self,
        files: &Files,
        package: &str,
        path: ModulePath,
        mut items: Vec<Item>,
    ) -> Result<()> {
        items.retain(|item| is_promised(signatures::attributes(item)));
        for item in &mut items {
            if let Item::Mod(module) = item {
                let inner = [&path[..], &[module.ident.to_string()]].concat();
                match module.content.take() {
                    Some((_, items)) => self.add(files, package, inner, items)?,
                    None => self.load(files, package, inner)?,
                }
            }
        }
        self.modules.insert(path, items);
        Ok(())
    }

    fn describe(
        &self,
        module: &[String],
        prefix: &str,
        lines: &mut Vec<String>,
        public: &mut HashSet<String>,
    ) {
        for (name, export) in self.exports(module, 0) {
            let path = format!("{prefix}::{name}");
            match export {
                Export::Item(item) => {
                    lines.extend(signatures::of(item).iter().map(|it| format!("{path}{it}")))
                }
                Export::Module(inner) => self.describe(&inner, &path, lines, public),
                Export::Elsewhere(source) => lines.push(format!("{path} use {source}")),
            }
            public.insert(name);
        }
    }

    fn exports(&self, module: &[String], hops: usize) -> Vec<(String, Export<'_>)> {
        let mut exports = Vec::new();
        for item in self.modules.get(module).into_iter().flatten().filter(|_| hops < MAX_HOPS) {
            match (item, signatures::name(item)) {
                (Item::Use(import), _) if matches!(import.vis, Visibility::Public(_)) => {
                    self.follow(module, Vec::new(), &import.tree, hops, &mut exports);
                }
                (Item::Mod(_), Some((name, true))) => {
                    let inner = [module, std::slice::from_ref(&name)].concat();
                    exports.push((name, Export::Module(inner)));
                }
                (_, Some((name, true))) => exports.push((name, Export::Item(item))),
                _ => {}
            }
        }
        exports
    }

    fn follow<'a>(
        &'a self,
        module: &[String],
        mut path: Vec<String>,
        tree: &UseTree,
        hops: usize,
        exports: &mut Vec<(String, Export<'a>)>,
    ) {
        let (original, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.follow(module, path, &step.tree, hops, exports);
            }
            UseTree::Group(group) => {
                let follow = |tree| self.follow(module, path.clone(), tree, hops, exports);
                return group.items.iter().for_each(follow);
            }
            UseTree::Name(it) => (it.ident.to_string(), it.ident.to_string()),
            UseTree::Rename(it) => (it.ident.to_string(), it.rename.to_string()),
            UseTree::Glob(_) => ("*".to_owned(), "*".to_owned()),
        };
        let target = absolute(module, &path);
        // A path of one word names a crate.
        if path.is_empty() || !self.modules.contains_key(&target) {
            path.push(original);
            return exports.push((name, Export::Elsewhere(path.join("::"))));
        }
        let found = self.exports(&target, hops + 1).into_iter();
        if name == "*" {
            exports.extend(found);
        } else {
            exports.extend(found.filter(|it| it.0 == original).map(|it| (name.clone(), it.1)));
        }
    }
}

fn absolute(module: &[String], path: &[String]) -> ModulePath {
    let mut absolute = module.to_vec();
    for step in path {
        match step.as_str() {
            "self" => {}
            "crate" => absolute.clear(),
            "super" => _ = absolute.pop(),
            _ => absolute.push(step.clone()),
        }
    }
    absolute
}
