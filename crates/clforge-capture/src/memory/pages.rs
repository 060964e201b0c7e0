//! Remembers pages, and forgets some to make room for others.

/// A heap's blocks lie close together, so each place has a bit for each page of a group.
const GROUP_PAGES: usize = u64::BITS as usize;
const PLACES: usize = 128;

/// Pages do not displace each other within any run of `PLACES` groups, which is 32 MiB.
pub struct Pages([Place; PLACES]);

#[derive(Clone, Copy)]
struct Place {
    group: usize,
    pages: u64,
}

impl Pages {
    pub const NONE: Self = Self([Place { group: 0, pages: 0 }; PLACES]);

    #[inline(always)]
    pub fn contains(&self, page: usize) -> bool {
        let group = page / GROUP_PAGES;
        let place = self.0[group % PLACES];
        place.group == group && place.pages & bit(page) != 0
    }

    pub fn insert(&mut self, page: usize) {
        let group = page / GROUP_PAGES;
        let place = &mut self.0[group % PLACES];
        let kept = if place.group == group { place.pages } else { 0 };
        *place = Place { group, pages: kept | bit(page) };
    }
}

#[inline(always)]
fn bit(page: usize) -> u64 {
    1 << (page % GROUP_PAGES)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPAN: usize = PLACES * GROUP_PAGES;

    #[test]
    fn keeps_exactly_the_pages_of_a_heap() {
        let mut pages = Pages::NONE;
        let given = Vec::from_iter((5 * GROUP_PAGES..).take(SPAN).step_by(3));
        given.iter().for_each(|&page| pages.insert(page));
        assert_eq!(Vec::from_iter((0..3 * SPAN).filter(|&page| pages.contains(page))), given);
    }

    #[test]
    fn a_far_page_inherits_nothing_from_those_that_it_displaces() {
        let mut pages = Pages::NONE;
        pages.insert(1);
        pages.insert(SPAN + 2);
        let found = Vec::from_iter((0..3 * SPAN).filter(|&page| pages.contains(page)));
        assert_eq!(found, [SPAN + 2]);
    }
}
