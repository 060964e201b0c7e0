//! Stacks what overlaps in time, such as the commands of an out-of-order queue.

/// What overlaps more deeply shares the last lane.
const MOST_LANES: usize = 32;

/// When each lane is free again.
#[derive(Default)]
pub struct Lanes(Vec<u64>);

impl Lanes {
    /// The first lane that is free by `start_ns`. Lanes are opened in order.
    pub fn place(&mut self, start_ns: u64, end_ns: u64) -> usize {
        let free = self.0.iter().position(|&free_ns| free_ns <= start_ns);
        let lane = free.unwrap_or(self.0.len().min(MOST_LANES - 1));
        match self.0.get_mut(lane) {
            Some(free_ns) => *free_ns = end_ns.max(*free_ns),
            None => self.0.push(end_ns),
        }
        lane
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_overlaps_open_lanes_and_not_without_end() {
        let mut lanes = Lanes::default();
        let spans = [(0, 10), (10, 30), (15, 40), (20, 25), (30, 35), (31, 32)];
        assert_eq!(spans.map(|(start, end)| lanes.place(start, end)), [0, 0, 1, 2, 0, 2]);
        assert_eq!((0..100).map(|_| lanes.place(50, 60)).max(), Some(MOST_LANES - 1));
    }
}
