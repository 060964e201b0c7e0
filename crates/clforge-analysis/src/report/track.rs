//! The slices of one thread or one queue.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use crate::lanes::Lanes;
use crate::units::time;

/// A position in [`Texts`].
pub type TextId = u32;

/// A merged slice lists this many of the names in it.
const MOST_NAMED: usize = 4;

/// Each text once, since most arguments recur.
#[derive(Default)]
pub struct Texts {
    ids: FxHashMap<String, TextId>,
    pub bytes: usize,
}

impl Texts {
    pub fn id(&mut self, text: &str) -> TextId {
        self.ids.get(text).copied().unwrap_or_else(|| {
            let id = self.ids.len() as TextId;
            self.bytes += text.len();
            self.ids.insert(text.to_owned(), id);
            id
        })
    }

    fn in_order(&self) -> Vec<&str> {
        let mut texts = vec![""; self.ids.len()];
        self.ids.iter().for_each(|(text, &id)| texts[id as usize] = text);
        texts
    }
}

impl Serialize for Texts {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.in_order().serialize(out)
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// Nearly every slice has it, so it takes no room.
    #[default]
    #[serde(rename = "")]
    Good,
    Failed,
    /// The call never returned, so its slice goes on to the timeline's end.
    Open,
}

#[derive(Default)]
pub struct Slice {
    pub start_ns: u64,
    pub end_ns: u64,
    pub name: TextId,
    pub ending: Ending,
    /// The number of the call, or of the command's enqueue. It is zero for merged ones.
    pub number: u64,
    /// Labels and values, in turn.
    pub facts: Vec<TextId>,
}

/// A slice, and how many calls were merged into it if it is not a single one.
struct Stored(Slice, u64);

/// `PackedSlice` in `page/common.js`. Without the names of its fields, it takes half the room.
impl Serialize for Stored {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let Self(it, merged) = self;
        let duration_ns = it.end_ns.saturating_sub(it.start_ns);
        (it.start_ns, duration_ns, it.name, merged, it.ending, it.number, &it.facts).serialize(out)
    }
}

/// Calls that are being merged.
#[derive(Default)]
struct Stretch {
    whole: Slice,
    /// The count and the time of each name.
    sums: FxHashMap<TextId, [u64; 2]>,
    failures: u64,
}

#[derive(Default, Serialize)]
#[serde(transparent)]
struct Lane {
    slices: Vec<Stored>,
    #[serde(skip)]
    open: Option<Stretch>,
}

impl Lane {
    fn close(&mut self, texts: &mut Texts) {
        let Some(Stretch { mut whole, sums, failures }) = self.open.take() else { return };
        let mut sums = Vec::from_iter(sums);
        sums.sort_unstable_by_key(|&(name, [_, time_ns])| (Reverse(time_ns), name));
        whole.name = sums[0].0;
        for &(name, [count, time_ns]) in sums.iter().take(MOST_NAMED) {
            whole.facts.extend([name, texts.id(&format!("{count} in {}", time(time_ns)))]);
        }
        if failures > 0 {
            whole.facts.extend(["failed", &failures.to_string()].map(|text| texts.id(text)));
        }
        self.slices.push(Stored(whole, sums.iter().map(|(_, [count, _])| count).sum()));
    }
}

#[derive(Default, Serialize)]
pub struct Track {
    name: String,
    lanes: Vec<Lane>,
    #[serde(skip)]
    free: Lanes,
}

impl Track {
    pub fn new(name: String) -> Self {
        Self { name, ..Self::default() }
    }

    fn lane_for(&mut self, slice: &Slice) -> &mut Lane {
        let lane = self.free.place(slice.start_ns, slice.end_ns);
        self.lanes.resize_with(self.lanes.len().max(lane + 1), Lane::default);
        &mut self.lanes[lane]
    }

    pub fn add(&mut self, slice: Slice, texts: &mut Texts) {
        let lane = self.lane_for(&slice);
        lane.close(texts);
        lane.slices.push(Stored(slice, 0));
    }

    pub fn merge(&mut self, slice: Slice, stretch_ns: u64, texts: &mut Texts) {
        let (lane, time_ns) = (self.lane_for(&slice), slice.end_ns.saturating_sub(slice.start_ns));
        if lane
            .open
            .as_ref()
            .is_some_and(|it| slice.start_ns.saturating_sub(it.whole.start_ns) > stretch_ns)
        {
            lane.close(texts);
        }
        let Stretch { whole, sums, failures } = lane.open.get_or_insert_with(|| Stretch {
            whole: Slice { start_ns: slice.start_ns, ..Slice::default() },
            ..Stretch::default()
        });
        whole.end_ns = whole.end_ns.max(slice.end_ns);
        whole.ending = whole.ending.max(slice.ending);
        *failures += u64::from(slice.ending != Ending::Good);
        let [count, total_ns] = sums.entry(slice.name).or_default();
        (*count, *total_ns) = (*count + 1, total_ns.saturating_add(time_ns));
    }

    pub fn finish(&mut self, texts: &mut Texts) {
        self.lanes.iter_mut().for_each(|lane| lane.close(texts));
    }
}
