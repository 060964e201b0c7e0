//! A program that calls every command.

use std::collections::HashMap;
use std::ffi::CString;
use std::mem;
use std::sync::Mutex;

use clforge_api::Value;
use clforge_api::records::AnyCall;
use clforge_api::schema::{Command, Direction, Element, Ownership, Role, SCHEMA, Shape, Space, id};
use clforge_sys::words::Word;
use clforge_sys::{cl_icd_dispatch, cl_platform_id};

use crate::frame::{Frame, STATUS, word};
use crate::samples::{COUNT, Resource, Samples};
use crate::tables::COMMANDS;

static CALLBACKS: Mutex<Vec<AnyCall<'static>>> = Mutex::new(Vec::new());

/// What a program did, as it saw it. All times are 0.
pub struct Calls {
    /// Every call in order, with its inputs and outputs: also those that look up functions, and
    /// those that make and release the objects for the others.
    pub calls: Vec<AnyCall<'static>>,
    /// Every invocation of one of its callbacks.
    pub callbacks: Vec<AnyCall<'static>>,
}

/// Calls every command that a program can call, through `table` or else the platform's lookup, with
/// valid and distinctive arguments. It releases all that it makes.
///
/// # Panics
/// If a command cannot be found, or an object cannot be made.
///
/// # Safety
/// `table` must lead to the mock, of which `platform` is one. A real driver would take the sample
/// programs, addresses and sizes at their word.
pub unsafe fn call_everything(table: &cl_icd_dispatch, platform: cl_platform_id) -> Calls {
    let pool = HashMap::from([(Resource::Object(id::cl_platform_id), vec![platform.word()])]);
    let mut caller = Caller { table, pool, owned: Vec::new(), turn: 0, calls: Vec::new() };
    for (id, command) in SCHEMA.commands.iter().enumerate() {
        if command.role != Some(Role::Loader) {
            caller.sample(id);
        }
    }
    // Memory goes first, since freeing it needs objects.
    caller.owned.sort_by_key(|(resource, _)| matches!(resource, Resource::Memory(_)));
    while let Some(&(resource, _)) = caller.owned.last() {
        if matches!(resource, Resource::Object(_)) {
            caller.pool.retain(|kind, _| *kind == Resource::Object(id::cl_platform_id));
        }
        caller.sample(find(|command| {
            let takes = |shape| resource_of(shape) == Some(resource);
            command.params.iter().any(|it| it.ownership == Ownership::Consumed && takes(it.shape))
        }));
    }
    Calls { calls: caller.calls, callbacks: mem::take(&mut CALLBACKS.lock().unwrap()) }
}

/// # Safety
/// `words` are valid arguments of the callback `id`.
pub unsafe fn note_callback(id: usize, words: &[u64]) {
    let callback = &SCHEMA.callbacks[id];
    // SAFETY: the caller vouches for the arguments.
    let frame = unsafe { Frame::new(callback.params.iter().map(|param| param.shape), words) };
    let mut call = frame.entered(callback, true);
    frame.returned(&mut call, 0, None);
    CALLBACKS.lock().unwrap().push(call);
}

struct Caller<'t> {
    table: &'t cl_icd_dispatch,
    /// What samples borrow. It lives to the end.
    pool: HashMap<Resource, Vec<u64>>,
    /// One item for each reference or allocation that is still to be given up.
    owned: Vec<(Resource, u64)>,
    turn: usize,
    calls: Vec<AnyCall<'static>>,
}

impl Caller<'_> {
    /// Gives the objects and the memory that came out.
    fn sample(&mut self, id: usize) -> Vec<(Resource, u64)> {
        let command = &SCHEMA.commands[id];
        let function = self.function(command);
        let mut supply = |resource, ownership| self.supply(resource, ownership);
        let mut samples = Samples::new(17 * id as u64, &mut supply);
        let words = samples.arguments(&command.params);
        let _blocks = samples.blocks;
        self.call(id, function, &words);

        let call = self.calls.last().expect("it was just made");
        if let (Some(Role::Retain), Some(kind)) = (command.role, command.params.first()) {
            self.owned.extend(resource_of(kind.shape).map(|kind| (kind, words[0])));
        }
        let outputs = command.params.iter().zip(&call.args);
        let outputs = outputs.filter(|(param, _)| param.direction == Direction::Out);
        let outputs = outputs.map(|(param, value)| (param.shape, param.ownership, value));
        let result = call.result.iter().map(|value| (command.result, Ownership::Created, value));
        let mut made = Vec::new();
        for (shape, ownership, value) in outputs.chain(result) {
            let Some(resource) = resource_of(shape) else { continue };
            let items =
                if let Value::List(items) = value { items.clone() } else { vec![value.clone()] };
            for item in items.iter().filter_map(Value::bits).filter(|item| *item != 0) {
                made.push((resource, item));
                self.owned.extend((ownership == Ownership::Created).then_some((resource, item)));
            }
        }
        made
    }

    fn call(&mut self, id: usize, function: u64, words: &[u64]) -> u64 {
        let command = &SCHEMA.commands[id];
        // SAFETY: the arguments were made for their shapes.
        let frame = unsafe { Frame::new(command.params.iter().map(|param| param.shape), words) };
        let mut call = frame.entered(command, true);
        // SAFETY: the function was found under this command's name, and leads to the mock.
        let result = unsafe { (COMMANDS[id].call)(function, words) };
        let status = match frame.shapes.iter().position(|shape| *shape == Shape::One(STATUS)) {
            Some(at) => Some(word(frame.bytes(words[at], size_of::<i32>()))),
            None => (command.result == Shape::Value(STATUS)).then_some(result),
        };
        frame.returned(&mut call, result, status.map(i32::from_word));
        self.calls.push(call);
        result
    }

    fn function(&mut self, command: &Command) -> u64 {
        let name = CString::new(&*command.name).expect("a name has no NUL");
        let slot = cl_icd_dispatch::NAMES.iter().position(|known| **known == *name);
        let mut function = slot.map_or(0, |slot| self.table.slots()[slot].word());
        if function == 0 {
            let lookup = find(|it| it.role == Some(Role::ExtensionLookup) && it.params.len() == 2);
            assert_ne!(SCHEMA.commands[lookup], *command, "the table has no lookup");
            let platform = self.supply(Resource::Object(id::cl_platform_id), Ownership::Borrowed);
            let address = self.function(&SCHEMA.commands[lookup]);
            function = self.call(lookup, address, &[platform, name.as_ptr().word()]);
        }
        assert_ne!(function, 0, "{name:?} is neither in the table nor found by the lookup");
        function
    }

    fn supply(&mut self, resource: Resource, ownership: Ownership) -> u64 {
        if ownership == Ownership::Consumed {
            let pooled = |item| self.pool.get(&resource).is_some_and(|pool| pool.contains(item));
            let spare = self.owned.iter().rposition(|(it, item)| *it == resource && !pooled(item));
            if let Some(spare) = spare {
                return self.owned.remove(spare).1;
            }
            self.make(resource, true);
            return self.supply(resource, ownership);
        }
        if !self.pool.contains_key(&resource) {
            let made = (0..COUNT).flat_map(|_| self.make(resource, false)).collect();
            self.pool.insert(resource, made);
        }
        self.turn += 1;
        self.pool[&resource][self.turn % self.pool[&resource].len()]
    }

    fn make(&mut self, resource: Resource, owned: bool) -> Vec<u64> {
        let is_it = |shape| resource_of(shape) == Some(resource);
        let made = self.sample(find(|command| {
            let mut params = command.params.iter().filter(|param| is_it(param.shape));
            let needs_one = !owned && params.clone().any(|param| param.direction == Direction::In);
            let gives_one = params.any(|param| match param.direction {
                Direction::Out => param.ownership == Ownership::Created || !owned,
                _ => false,
            });
            let is_object = matches!(resource, Resource::Object(_));
            !needs_one && (is_it(command.result) || is_object && gives_one)
        }));
        let made: Vec<u64> = made.iter().filter(|it| it.0 == resource).map(|it| it.1).collect();
        assert!(!made.is_empty(), "{} gave no {resource:?}", self.calls[self.calls.len() - 1]);
        made
    }
}

/// The first command that fits, of the core if it has one.
fn find(fits: impl Fn(&Command) -> bool) -> usize {
    let commands = SCHEMA.commands.iter().enumerate().filter(|(_, command)| fits(command));
    let first = commands.min_by_key(|(_, command)| !command.provider.starts_with("CL_"));
    first.expect("the registry has a command that makes and frees each resource").0
}

fn resource_of(shape: Shape) -> Option<Resource> {
    match shape {
        Shape::Value(Element::Handle(kind))
        | Shape::One(Element::Handle(kind))
        | Shape::Array(Element::Handle(kind), _) => Some(Resource::Object(kind)),
        Shape::Memory(space @ (Space::Shared | Space::Mapped), _) => Some(Resource::Memory(space)),
        _ => None,
    }
}
