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

#[test]
fn memory_is_freed_in_the_order_of_its_queue() {
    let capable = Steer::Answer("CL_DEVICE_SVM_CAPABILITIES".into(), 3u64.to_ne_bytes().into());
    with_mock(&[capable], |mock| {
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
