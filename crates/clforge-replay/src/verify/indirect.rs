//! The launches that may write any allocation. An allocation gets their marks only when it is next used, since some
//! programs have thousands of both.

use std::cell::RefCell;
use std::rc::Rc;

use super::marks::Launch;

/// A launch after its place among all, from 1.
type Placed<'t> = (u64, Rc<Launch<'t>>);

/// The last launch of each of the last two kernels, the older first. A mark names no more.
#[derive(Clone, Default)]
pub struct Indirect<'t>(Rc<RefCell<Vec<Placed<'t>>>>);

/// How far one allocation has followed them.
pub struct Follower<'t> {
    launches: Indirect<'t>,
    seen: u64,
    pub size: usize,
}

impl<'t> Indirect<'t> {
    pub fn add(&self, launch: Rc<Launch<'t>>) {
        let (place, mut kept) = (self.count() + 1, self.0.borrow_mut());
        kept.retain(|(_, old)| old.kernel != launch.kernel);
        kept.push((place, launch));
        if kept.len() > 2 {
            kept.remove(0);
        }
    }

    /// For an allocation of this size that is made now.
    pub fn follower(&self, size: usize) -> Follower<'t> {
        Follower { launches: self.clone(), seen: self.count(), size }
    }

    fn count(&self) -> u64 {
        self.0.borrow().last().map_or(0, |(place, _)| *place)
    }
}

impl<'t> Follower<'t> {
    /// Those that have come since it was last asked.
    pub fn take_missed(&mut self) -> Vec<Rc<Launch<'t>>> {
        let seen = std::mem::replace(&mut self.seen, self.launches.count());
        let kept = self.launches.0.borrow();
        kept.iter().filter(|(place, _)| *place > seen).map(|(_, launch)| launch.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use clforge_trace::contents::Layout;

    use super::*;
    use crate::report::Site;
    use crate::verify::marks::{Mark, Part, View};

    fn launch(number: u64, kernel: &str) -> Rc<Launch<'static>> {
        let site = Site { number, name: "" };
        Rc::new(Launch { site, number, kernel: kernel.into(), param: None })
    }

    #[test]
    fn late_marks_are_those_that_each_launch_would_have_left() {
        let marks = |view: &View<'static>| {
            let source = Part(view.clone(), Layout::linear(0, 12).unwrap()).source();
            let stretches = source.stretches.into_iter();
            Vec::from_iter(stretches.map(|it| (it.indices, it.mark, it.may_be_undefined)))
        };
        // Each digit of a history is a launch of one of three kernels, or a write through a buffer in the allocation.
        for history in 0..4_u64.pow(5) {
            let indirect = Indirect::default();
            indirect.add(launch(9, "before the allocation"));
            let views = [View::allocation(indirect.follower(12)), View::new("", 12, None)];
            for number in 0..5 {
                let Some(kernel) = ["a", "b", "c"].get((history >> (2 * number)) as usize % 4)
                else {
                    let buffers = views.iter().map(|view| View::new("", 4, Some((view, 4))));
                    buffers.for_each(|it| it.set(0..4, Mark::by(Site { number, name: "" })));
                    continue;
                };
                indirect.add(launch(number, kernel));
                views[1].launched(0, launch(number, kernel));
            }
            assert_eq!(marks(&views[0]), marks(&views[1]), "{history:#b}");
        }
    }
}
