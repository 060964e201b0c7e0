//! Figures. They pass whatever they are, so long as the work is right.

use std::time::{Duration, Instant};

use clforge_safe::*;

use crate::check::{Outcome, equal, noise, same};
use crate::{Rig, Test};

const NOW: NoEvent = NoEvent::NOW;
const SIZE: usize = 32 << 20;

pub fn tests() -> Vec<Test> {
    vec![
        Test::over(
            "speed.bandwidth",
            "Transfers of 32 MiB, with pageable host memory",
            ["write", "read", "copy"],
            bandwidth,
        ),
        Test::one(
            "speed.launch",
            "From the enqueue of one work-item to the return of clFinish",
            launch,
        ),
    ]
}

/// The median time of the work, and how often it ran. The first run is not timed.
fn median(rig: &Rig, work: &mut dyn FnMut() -> Result<()>) -> Result<(Duration, u32)> {
    let mut once = || {
        let start = Instant::now();
        work().and_then(|()| rig.queue.finish()).map(|()| start.elapsed())
    };
    once()?;
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < 5 || (times.len() < 1000 && start.elapsed() < Duration::from_millis(50)) {
        times.push(once()?);
    }
    times.sort_unstable();
    Ok((times[times.len() / 2], times.len() as u32 + 1))
}

fn bandwidth(rig: &Rig, way: &str) -> Outcome {
    // A prime period, so that misplaced blocks show.
    let data = &noise(65_521, 1).repeat(SIZE / 65_521 + 1)[..SIZE];
    let mut back = vec![0; SIZE];
    let (source, target) = (rig.buffer(data)?, rig.blank_buffer(MemFlags::READ_WRITE, SIZE)?);
    let (time, _) = median(rig, &mut || match way {
        "write" => rig.queue.write_buffer(&target, 0, data, NOW),
        "read" => rig.queue.read_buffer(&source, 0, &mut back, NOW),
        _ => rig.queue.enqueue_copy_buffer(&source, &target, 0, 0, SIZE, NOW),
    })?;
    if way != "read" {
        rig.queue.read_buffer(&target, 0, &mut back, NOW)?;
    }
    rig.figure.set(Some(format!("{:.1} GB/s", SIZE as f64 / time.as_secs_f64() / 1e9)));
    if back == data { Ok(()) } else { same("the data", &back, data) }
}

fn launch(rig: &Rig) -> Outcome {
    let data = rig.buffer(&[1_u32])?;
    let kernel = rig.advance(&data, 3)?;
    // SAFETY: there is a number for the one work-item.
    let (time, runs) = median(rig, &mut || unsafe { rig.launch(&kernel, 1) })?;
    rig.figure.set(Some(format!("{:.1} us", time.as_secs_f64() * 1e6)));
    equal("the result of all the runs", rig.read::<u32>(&data)?[0], 3_u32.wrapping_pow(runs))
}
