//! Fine-grained memory in which a buffer lies, so that the host changes the buffer without a call.

use clforge_trace::contents::{Note, Span};
use clforge_trace::write::Mutex;

use super::State;
use crate::Call;

impl Call {
    /// Adds what has changed in such memory to the spans of a read or a map. It looks once the command has ended,
    /// since until then an earlier fill or write of the buffer may be half done.
    pub(super) fn store_backing(&mut self, state: &Mutex<State>, serial: u64, own: Vec<Span>) {
        if state.lock().objects.backing.is_empty() {
            return;
        }
        self.settle(state, |_| [serial].into());
        let state = &mut *state.lock();
        // Replay puts the data in place before the call, which is too early for what a later command has left.
        if state.pending.get(serial).is_some() || state.serial != serial {
            return;
        }
        let mut changed = Vec::new();
        for start in state.objects.backing.clone() {
            let Some(allocation) = state.objects.allocations.get(&start) else { continue };
            if !state.pending.filling([&allocation.whole]).is_empty() {
                continue;
            }
            let whole =
                Span { data: self.take(&mut state.store, &allocation.whole), ..allocation.whole };
            let is_news = whole.data.is_some() && !self.is_known(&state.objects, &whole);
            state.objects.set_known(start, whole.data.clone());
            changed.extend(is_news.then_some(whole));
        }
        if !changed.is_empty() {
            self.note_contents(&Note::After(serial, [own, changed].concat()));
        }
    }
}
