//! Waiting that ends. It adds up its naps, since a program may have stopped the clock, as under faketime.

use std::time::Duration;

use clforge_trace::write::Undisturbed;

#[derive(Default)]
pub struct Patience {
    spent: Duration,
}

impl Patience {
    /// Sleeps a little longer each time, or says that `limit` is used up.
    pub fn nap(&mut self, limit: Duration) -> bool {
        let has_more = self.spent < limit;
        if has_more {
            let nap = (self.spent / 8).clamp(Duration::from_micros(10), Duration::from_millis(5));
            let _undisturbed = Undisturbed::new();
            std::thread::sleep(nap);
            self.spent += nap;
        }
        has_more
    }
}
