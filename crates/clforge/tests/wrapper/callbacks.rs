//! Closures that a driver calls about a context.

use std::ffi::{c_char, c_void};
use std::ptr::{null, with_exposed_provenance, without_provenance_mut};
use std::sync::mpsc;

use clforge::cl::{Context, ContextProperties};
use clforge::{DeviceType, Queue};
use clforge_test_support::{Driver, on_driver};

use crate::support::*;

type Notify = extern "system" fn(*const c_char, *const c_void, usize, *mut c_void);

#[test]
fn a_contexts_closure_gets_each_error_even_after_a_panic_and_after_the_release() {
    with_mock(&[], |mock| {
        let (sender, errors) = mpsc::channel();
        let closure = move |text: &str, details: &[u8]| {
            assert_ne!(text, "panic");
            sender.send((text.to_owned(), details.to_vec())).unwrap();
        };
        let properties = ContextProperties::new().with_platform(&clforge::platforms()?[0]);
        mock.take_received();
        let context = Context::create_context_from_type(
            &properties,
            DeviceType::ALL,
            Some(Box::new(closure)),
        )?;
        let made = mock
            .take_received()
            .into_iter()
            .find(|it| it.call.name().contains("FromType"))
            .unwrap();
        let [function, data] = ["pfn_notify", "user_data"]
            .map(|name| made.call.arg(name).unwrap().bits().unwrap() as usize);
        // SAFETY: it is what the driver was given as a function of this type.
        let notify: Notify =
            unsafe { std::mem::transmute(with_exposed_provenance::<()>(function)) };
        let data = without_provenance_mut(data);

        assert_eq!(errors.try_recv().unwrap().0, "a report from the mock");
        notify(c"out of \xff".as_ptr(), [1_u8, 2].as_ptr().cast(), 2, data);
        notify(c"panic".as_ptr(), null(), 0, data);
        drop(context);
        notify(null(), null(), 9, data);
        let expected = [("out of \u{fffd}".to_owned(), vec![1, 2]), (String::new(), vec![])];
        assert_eq!(Vec::from_iter(errors.try_iter()), expected);
        Ok(())
    });
}

#[test]
fn a_contexts_destructor_runs_when_its_last_owner_has_gone() {
    on_driver(Driver::Pocl7, || {
        let (queue, (sender, gone)) = (Queue::open().unwrap(), mpsc::channel());
        let context = queue.context().clone();
        context.set_context_destructor_callback(move || sender.send(()).unwrap()).unwrap();
        drop(context);
        assert!(gone.try_recv().is_err());
        drop(queue);
        eventually(|| gone.try_recv().is_ok());
    });
}
