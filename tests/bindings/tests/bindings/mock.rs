//! The mock driver behind the real loader.

use std::collections::BTreeSet;

use clforge_api::schema::{Role, SCHEMA};
use clforge_mock::{Mock, call_everything};
use clforge_test_support::on_mock;

use crate::opencl::platforms;

#[test]
fn every_command_reaches_the_mock_with_its_arguments() {
    on_mock(|library| {
        let mock = Mock::open(library);
        for (index, platform) in platforms().into_iter().enumerate() {
            mock.take_received();
            // SAFETY: the loader has only the mock.
            let sent = unsafe { call_everything(clforge_sys::library().unwrap(), platform) };
            let received = mock.take_received();

            let mut reached = BTreeSet::new();
            for call in &sent.calls {
                assert_eq!(call.status.map_or(0, |status| status.bits()), 0, "{call}");
                if let Some(same) = received.iter().find(|it| it.call == *call) {
                    assert!(same.platform == index || call.args.len() == 1, "{call}");
                    reached.insert(call.name());
                }
            }
            let commands = SCHEMA.commands.iter().filter(|it| it.role != Some(Role::Loader));
            let others: Vec<_> =
                commands.map(|it| &*it.name).filter(|name| !reached.contains(name)).collect();
            // A loader may answer these itself.
            let its_own = ["clGetPlatformIDs", "clUnloadCompiler", "clGetICDLoaderInfoOCLICD"];
            assert!(others.iter().all(|name| its_own.contains(name)), "{others:?}");

            let called: BTreeSet<_> = sent.callbacks.iter().map(|call| call.name()).collect();
            assert_eq!(called, SCHEMA.callbacks.iter().map(|it| &*it.name).collect());
            assert_eq!((mock.live(), mock.faults()), (vec![], vec![]));
        }
    });
}
