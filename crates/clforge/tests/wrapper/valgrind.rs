//! Safe code that abandons memory while commands use it, under Valgrind. A gate holds the commands
//! back until the memory would be gone.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use std::{env, mem, thread};

use clforge::{Buffer, Queue, Result, Svm, SvmKind};
use clforge_test_support::{Driver, Output, require, run_unchecked, tool};

use crate::support::*;

const INSIDE: &str = "CLFORGE_TEST_IN_VALGRIND";
const FAULT: i32 = 97;
const LEN: usize = 4096;

fn abandon_everything(queue: &Queue) -> Result<()> {
    let buffer = Buffer::from_slice(queue, &[7u32; LEN])?;
    let gate = gate(queue)?;
    drop(buffer.read_async(0, vec![0; LEN])?);
    drop(buffer.write_async(0, vec![8; LEN])?);
    mem::forget(buffer.read_async(0, vec![0; LEN])?);
    let mut slot = buffer.read_async(0, vec![0; LEN])?;
    drop(mem::replace(&mut slot, buffer.read_async(0, vec![0; LEN])?));
    Buffer::from_host(queue, vec![0; LEN])?.copy_from(0, &buffer, ..)?;
    drop(Svm::<u32>::zeroed(queue, SvmKind::CoarseGrained, LEN)?);
    drop(buffer);
    drop(gate);
    assert_eq!(slot.wait()?, [8; LEN]);

    let mut mapped = Buffer::<u32>::zeroed(queue, LEN)?;
    mem::forget(mapped.map_mut(..)?);
    drop(mapped);
    unwind_through_a_scope(queue)
}

fn unwind_through_a_scope(queue: &Queue) -> Result<()> {
    let (buffer, gate) = (Buffer::from_slice(queue, &[9u32; LEN])?, gate(queue)?);
    let mut borrowed = vec![0; LEN];
    let unwound = catch_unwind(AssertUnwindSafe(|| {
        clforge::scope(|scope| -> Result<()> {
            mem::forget(scope.read(&buffer, 0, &mut borrowed)?);
            thread::spawn(|| (thread::sleep(Duration::from_millis(200)), gate.complete()));
            std::panic::resume_unwind(Box::new(()))
        })
    }));
    assert!(unwound.is_err() && borrowed == [9; LEN]);
    Ok(())
}

/// Shows that Valgrind sees into the driver.
fn free_too_early(queue: &Queue) -> Result<()> {
    let (mem, _gate) = (Buffer::<u8>::zeroed(queue, LEN)?.into_cl()?, gate(queue)?);
    let freed = vec![0; LEN];
    // SAFETY: it is not. The driver reads freed memory, in a process that is there to show that.
    unsafe { queue.as_cl().enqueue_write_buffer(&mem, false, 0, &freed[..], &[]) }.map(drop)
}

fn under_valgrind(body: fn(&Queue) -> Result<()>, judge: impl FnOnce(Output)) {
    if env::var_os(INSIDE).is_some() {
        return finished(|queue| body(&queue));
    }
    let mut valgrind = require!(Driver::Pocl.environment()).command(require!(tool("valgrind")));
    let known = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/wrapper/valgrind.supp");
    valgrind.args(["--quiet", "--undef-value-errors=no", "--read-inline-info=no"]);
    valgrind.args([format!("--error-exitcode={FAULT}"), format!("--suppressions={known}")]);
    valgrind.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
    judge(run_unchecked(valgrind.env(INSIDE, "1")));
}

#[test]
fn abandoned_memory_is_never_touched() {
    under_valgrind(abandon_everything, |output| {
        assert!(output.status.success() && output.stdout.contains("1 passed"), "{output}");
    });
}

#[test]
fn valgrind_catches_what_unsafe_code_can_do() {
    under_valgrind(free_too_early, |output| {
        assert!(
            output.status.code() == Some(FAULT) && output.stderr.contains("free'd"),
            "{output}"
        );
    });
}
