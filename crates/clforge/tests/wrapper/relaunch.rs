//! A launch that follows one that worked takes a shorter way, which must keep every rule.

use clforge::{
    AddressingMode, Buffer, DeviceInfo, ErrorKind, FilterMode, Kernel, Local, NdRange, Null, Queue,
    Result, Sampler, Status, Svm, SvmKind,
};
use clforge_mock::{Mock, Steer};

use crate::support::*;

const ADD: &str = "
kernel void add(uint amount, local uchar *unused, global uint *data) {
    data[get_global_id(0)] += amount * get_local_size(0);
}";

/// Its kernels take two arguments of any type.
fn on_mock_kernel(body: impl FnOnce(Mock, &Queue, &mut Kernel) -> Result<()>) {
    let steps = [
        Steer::Answer("CL_KERNEL_NUM_ARGS".into(), 2u32.to_ne_bytes().into()),
        Steer::Fail("clGetKernelArgInfo".into(), -19),
    ];
    with_mock(&steps, |mock| {
        let queue = Queue::open()?;
        body(mock, &queue, &mut kernel(&queue, SLOW)?)
    });
}

#[test]
fn its_own_range_and_arguments_arrive() {
    everywhere(|queue, _| {
        let (mut add, local) = (kernel(&queue, ADD)?, Local::<u8>::new(1));
        let [first, second] = [(); 2].map(|()| Buffer::<u32>::zeroed(&queue, 6).unwrap());
        // SAFETY: the ranges lie within the buffers.
        unsafe {
            add.launch(&queue, NdRange::new(1).local(1), (1u32, local, &first))?;
            assert!(
                format!("{add:?}").contains("Some(Shortcut"),
                "the other tests here would miss it"
            );
            add.launch(&queue, NdRange::new(4).local(2).offset(1), (10u32, local, &second))?;
        }
        assert_eq!(
            [first.to_vec()?, second.to_vec()?],
            [[1, 0, 0, 0, 0, 0], [0, 20, 20, 20, 20, 0]]
        );
        Ok(())
    });
}

#[test]
fn an_address_arrives() {
    on_pocl(|queue| {
        let (mut add, local) = (kernel(&queue, ADD)?, Local::<u8>::new(1));
        let mut all =
            [(); 2].map(|()| Svm::<u32>::zeroed(&queue, SvmKind::CoarseGrained, 1).unwrap());
        // SAFETY: it touches one element.
        all.iter().try_for_each(|svm| unsafe { add.launch(&queue, 1, (7u32, local, svm)) })?;
        assert_eq!(all.each_mut().map(|svm| svm.map(..).unwrap()[0]), [7, 7]);
        Ok(())
    });
}

#[test]
fn it_is_refused_as_the_first_would_be() {
    type Launch<'a> = &'a dyn Fn(&mut Kernel) -> Result<()>;
    on_pocl(|queue| {
        let program = queue.build(ADD)?;
        let (mut add, local) = (program.kernel("add")?, Local::<u8>::new(0));
        let [own, stranger] =
            [&queue, &Queue::open()?].map(|it| Buffer::<u32>::zeroed(it, 3).unwrap());
        let too_much =
            Local::<u8>::new(queue.device().info(DeviceInfo::LOCAL_MEM_SIZE)? as usize + 1);
        let (one, args) = (NdRange::new(1), (1u32, local, &own));
        // SAFETY: the ranges lie within the buffers.
        let wrong: [(Launch, &str); 8] = unsafe {
            [
                (&|add| add.launch(&queue, 1, (1i32, local, &own)), "`i32`"),
                (&|add| add.launch(&queue, 1, (1u32, local)), "3 arguments, not 2"),
                (&|add| add.launch(&queue, 1, (1u32, local, &stranger)), "another context"),
                (&|add| add.launch(&queue, 1, (1u32, too_much, &own)), "bytes of local memory"),
                (&|add| add.launch(&queue, one.local(0), args), "size of 0"),
                (&|add| add.launch(&queue, one.local([1, 1]), args), "number of dimensions"),
                (&|add| add.launch(&queue, one.offset([0, 0]), args), "number of dimensions"),
                (&|add| add.launch(&queue, NdRange::new(3).local(2), args), "WORK_GROUP_SIZE"),
            ]
        };
        for (launch, says) in wrong {
            // SAFETY: it touches one element.
            unsafe { add.launch(&queue, 1, args) }?;
            let [second, first] = [&mut add, &mut program.kernel("add")?]
                .map(|kernel| launch(kernel).unwrap_err().to_string());
            assert!(second == first && second.contains(says), "{second}\n{first}");
        }
        assert_eq!([own.to_vec()?, stranger.to_vec()?], [[8, 0, 0], [0; 3]]);
        Ok(())
    });
}

#[test]
fn it_keeps_the_order_of_a_siblings_memory_and_holds_a_sampler() {
    on_mock_kernel(|mock, queue, any| {
        let (own, other) =
            (Buffer::<u8>::zeroed(queue, 1)?, Buffer::<u8>::zeroed(&queue.sibling()?, 1)?);
        let sampler = Sampler::new(queue, AddressingMode::CLAMP, FilterMode::NEAREST)?;
        let made = |command: &str| received(mock).iter().any(|it| it == command);
        // SAFETY: the mock runs no kernel.
        unsafe {
            any.launch(queue, 1, (&own, Null))?;
            any.launch(queue, 1, (&other, Null))?;
            assert!(made("clEnqueueBarrierWithWaitList"));
            any.launch(queue, 1, (&own, Null))?;
            any.launch_with_event(queue, 1, (&own, &sampler))?;
            received(mock);
            any.launch(queue, 1, (&own, &sampler))?;
            assert!(made("clRetainSampler"));
            any.launch(queue, 1, (&own, Null))?;
            received(mock);
            any.launch(queue, 0, (&own, Null))?;
            assert!(!made("clEnqueueNDRangeKernel"));
        }
        Ok(())
    });
}

#[test]
fn it_reports_an_argument_that_the_driver_refuses() {
    on_mock_kernel(|mock, queue, any| {
        // SAFETY: the mock runs no kernel.
        let mut launch = || unsafe { any.launch(queue, 1, (Null, 0u32)) };
        launch()?;
        mock.steer(Steer::Fail("clSetKernelArg".into(), Status::INVALID_ARG_SIZE.raw()));
        fails(launch(), ErrorKind::Driver(Status::INVALID_ARG_SIZE), &["argument 0"]);
        Ok(())
    });
}

#[test]
fn it_never_reaches_another_platforms_queue() {
    on_mock_kernel(|_, own, any| {
        let other = Queue::new(&clforge::find_device("1:0")?)?;
        // An empty launch succeeds without the driver, so it proves nothing.
        for (before, range) in [(own, 1), (&other, 0)] {
            // SAFETY: the mock runs no kernel.
            unsafe {
                any.launch(before, range, (Null, 0u32))?;
                refused(any.launch(&other, 1, (Null, 0u32)), &["different platforms"]);
            }
        }
        Ok(())
    });
}
