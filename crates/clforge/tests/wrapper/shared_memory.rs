//! SVM and USM.

use clforge::{ErrorKind, Queue, Result, Svm, SvmKind};
use clforge_mock::Steer;
use clforge_test_support::Driver;

use crate::support::*;

const SVM: [SvmKind; 2] = [SvmKind::CoarseGrained, SvmKind::FineGrained];
const USM: [SvmKind; 3] = [SvmKind::UsmHost, SvmKind::UsmDevice, SvmKind::UsmShared];

#[test]
fn each_kind_works_or_is_unavailable() {
    everywhere(|queue, driver| {
        let present = match driver {
            Driver::Pocl => SVM.to_vec(),
            Driver::Pocl7 | Driver::Intel => [&SVM[..], &USM].concat(),
            Driver::Rusticl | Driver::Oclgrind => Vec::new(),
        };
        for kind in SVM.into_iter().chain(USM) {
            match exercise(&queue, kind) {
                Err(error) if !present.contains(&kind) => {
                    assert_eq!(error.kind(), ErrorKind::Unavailable, "{kind:?}: {error}");
                }
                outcome => outcome.unwrap_or_else(|error| panic!("{kind:?}: {error}")),
            }
        }
        Ok(())
    });
}

fn exercise(queue: &Queue, kind: SvmKind) -> Result<()> {
    let mut empty = Svm::<u32>::from_slice(queue, kind, &[])?;
    let mut svm = Svm::<u32>::zeroed(queue, kind, 4)?;
    svm.write(1, &[10, 20])?;
    let mut slow = kernel(queue, SLOW)?;
    // SAFETY: each work-item touches one element.
    unsafe { slow.launch(queue, 4, (&svm, 1_000_000u32)) }?;
    if kind == SvmKind::UsmDevice {
        refused(svm.map(..), &["cannot be mapped"]);
        svm.write(3, &[5])?;
    } else {
        svm.map_mut(3..)?[0] += 4;
    }
    assert_eq!(svm.to_vec()?, [1, 11, 21, 5], "{kind:?}");
    assert!(empty.map_mut(..)?.is_empty());
    refused(svm.read(3, &mut [0; 2]), &["3..5"]);

    // Large enough to go back to the system when it is freed, so an early free would crash.
    let doomed = Svm::<u32>::zeroed(queue, kind, 16 << 20)?;
    // SAFETY: as above.
    let event = unsafe { slow.launch_with_event(queue, 4, (&doomed, 5_000_000u32)) }?;
    drop(doomed);
    event.wait()
}

fn has_svm() -> Steer {
    Steer::Answer("CL_DEVICE_SVM_CAPABILITIES".into(), 3u64.to_ne_bytes().into())
}

#[test]
fn memory_is_freed_in_the_order_of_its_queue() {
    with_mock(&[has_svm()], |mock| {
        let queue = Queue::open()?;
        let dropping = |kind| {
            let svm = Svm::<u32>::zeroed(&queue, kind, 4).unwrap();
            received(mock);
            drop(svm);
            received(mock).into_iter().filter(|name| !name.ends_with("Info")).collect::<Vec<_>>()
        };
        assert_eq!(dropping(SvmKind::CoarseGrained), ["clEnqueueSVMFree", "clFlush"]);
        assert_eq!(dropping(SvmKind::UsmShared), ["clFinish", "clMemFreeINTEL"]);
        Ok(())
    });
}

#[test]
fn a_mapped_slice_is_copied_to_and_from_other_shared_memory() {
    on_pocl(|queue| {
        let svm = Svm::from_slice(&queue, SvmKind::CoarseGrained, &[1_u32, 2, 3])?;
        let mut other = Svm::from_slice(&queue, SvmKind::CoarseGrained, &[4, 5, 6])?;
        let mut slice = other.map_mut(1..)?;
        svm.read(2, &mut slice[..1])?;
        slice[1] += 1;
        svm.write(0, &slice)?;
        assert_eq!((svm.to_vec()?, &*slice), (vec![3, 7, 3], &[3, 7][..]));
        Ok(())
    });
}

#[test]
fn the_driver_is_given_a_plain_slice_itself_but_never_a_mapped_one() {
    with_mock(&[has_svm()], |mock| {
        let queue = Queue::open()?;
        let new = || Svm::<u32>::zeroed(&queue, SvmKind::CoarseGrained, 4);
        let (svm, mut other) = (new()?, new()?);
        let times_given = |slice: &mut [u32]| -> Result<usize> {
            svm.write(0, slice)?;
            svm.read(0, slice)?;
            let address = format!("{:p}", slice.as_ptr());
            let calls = mock.take_received().into_iter().map(|it| it.call.to_string());
            Ok(calls.filter(|it| it.contains("SVMMemcpy") && it.contains(&address)).count())
        };
        assert_eq!(times_given(&mut [0; 2])?, 2);
        assert_eq!(times_given(&mut other.map_mut(1..3)?)?, 0);
        Ok(())
    });
}
