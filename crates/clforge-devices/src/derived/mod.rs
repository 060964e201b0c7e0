//! Tests that are derived from the generated tables.

mod arguments;
mod call;
mod info;
mod plan;
mod references;

use clforge_safe::schema::{Command, Role, SCHEMA};

use crate::Test;

pub fn tests() -> Vec<Test> {
    let queries = commands().filter(|command| command.role == Some(Role::Query));
    queries.map(info::test).chain([references::test()]).chain(arguments::tests()).collect()
}

/// The core's come first.
fn commands() -> impl Iterator<Item = &'static Command> + Clone {
    let all = SCHEMA.commands.iter();
    all.clone().filter(|it| is_core(it)).chain(all.filter(|it| !is_core(it)))
}

fn is_core(command: &Command) -> bool {
    command.provider.starts_with("CL_VERSION_")
}
