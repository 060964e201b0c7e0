//! Lists the skipped tests, which cargo counts as passed.

use std::collections::{BTreeMap, BTreeSet};

/// Groups the lines of `log`, each a test and a reason with a tab between them, by reason.
pub(super) fn summary(log: &str) -> String {
    let mut tests_by_reason = BTreeMap::<&str, BTreeSet<&str>>::new();
    for (test, reason) in log.lines().filter_map(|line| line.split_once('\t')) {
        tests_by_reason.entry(reason).or_default().insert(test);
    }

    let mut text = match tests_by_reason.values().flatten().collect::<BTreeSet<_>>().len() {
        0 => "No test was skipped.\n".to_owned(),
        1 => "1 test was skipped, in whole or in part:\n".to_owned(),
        count => format!("{count} tests were skipped, in whole or in part:\n"),
    };
    for (reason, tests) in tests_by_reason {
        text += &format!("  {reason}\n");
        text.extend(tests.iter().map(|test| format!("    {test}\n")));
    }
    text
}
