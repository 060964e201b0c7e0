//! From repeated measurements to one figure for each case.

/// Each turn has a result for each case. There is at least one.
pub struct Turns(pub Vec<Vec<f64>>);

impl Turns {
    /// The least result of each case, which is what an undisturbed machine gives.
    pub fn best(&self) -> Vec<f64> {
        self.each(|case| self.sorted(|turn| turn[case])[0])
    }

    pub fn medians(&self) -> Vec<f64> {
        self.each(|case| self.sorted(|turn| turn[case])[self.0.len() / 2])
    }

    /// The first case's median, plus for each case the median of its differences from the first within a turn.
    /// It suits a small difference between large times, which one lucky run would swamp.
    pub fn typical(&self) -> Vec<f64> {
        let middle = self.0.len() / 2;
        let first = self.sorted(|turn| turn[0])[middle];
        self.each(|case| first + self.sorted(|turn| turn[case] - turn[0])[middle])
    }

    /// The median of the ratios between two cases within a turn.
    pub fn ratio(&self, case: usize, base: usize) -> f64 {
        self.sorted(|turn| turn[case] / turn[base])[self.0.len() / 2]
    }

    /// Where the median difference between two cases lies, with 95% confidence. It is the sign test's range, which
    /// assumes nothing about the noise, and needs six turns.
    pub fn range(&self, case: usize, base: usize) -> Option<[f64; 2]> {
        let (differences, turns) = (self.sorted(|turn| turn[case] - turn[base]), self.0.len());
        // The chances that exactly 0, 1, 2... differences fall below the median, through their logarithms.
        let (mut chance, mut too_few) = (-(turns as f64) * 2_f64.ln(), 0.0);
        let unlikely = (0..turns).take_while(|&below| {
            too_few += chance.exp();
            chance += ((turns - below) as f64 / (below + 1) as f64).ln();
            too_few <= 0.025
        });
        let trimmed = unlikely.last()?;
        Some([differences[trimmed], differences[turns - 1 - trimmed]])
    }

    fn each(&self, figure: impl Fn(usize) -> f64) -> Vec<f64> {
        (0..self.0[0].len()).map(figure).collect()
    }

    fn sorted(&self, value: impl Fn(&Vec<f64>) -> f64) -> Vec<f64> {
        let mut values = Vec::from_iter(self.0.iter().map(value));
        values.sort_by(f64::total_cmp);
        values
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_slow_turn_does_not_hide_a_small_difference() {
        let turns = super::Turns(vec![vec![100.0, 101.0], vec![150.0, 151.0], vec![80.0, 120.0]]);
        assert_eq!(turns.typical(), [100.0, 101.0]);
        assert_eq!(turns.medians(), [100.0, 120.0]);
        assert_eq!(turns.best(), [80.0, 101.0]);
        assert_eq!(turns.ratio(1, 0), 1.01);
    }

    #[test]
    fn the_range_has_the_ranks_that_tables_of_the_sign_test_give() {
        let range = |turns: u32| {
            super::Turns((1..=turns).map(|rank| vec![0.0, rank.into()]).collect()).range(1, 0)
        };
        assert_eq!(
            [5, 6, 20, 100].map(range),
            [None, Some([1.0, 6.0]), Some([6.0, 15.0]), Some([40.0, 61.0])]
        );
    }
}
