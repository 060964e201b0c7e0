//! How `clforge test` chooses tests. A list needs no driver.

use tempfile::TempDir;

use crate::harness::{assert_refused, assert_says, file, no_driver, test};

/// The names that a verbose list has.
fn listed(options: &[&str]) -> Vec<String> {
    let output = test(&no_driver(), &[&["--list", "-v"], options].concat());
    assert!(output.status.success(), "{output}");
    output.stdout.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
}

fn fills(sizes: &[u32]) -> Vec<String> {
    sizes.iter().map(|size| format!("buffer.fill[{size}B]")).collect()
}

#[test]
fn names_choose_modules_tests_ranges_and_labels() {
    assert_eq!(listed(&["buffer.fill[2-5]"]), fills(&[4, 8, 16, 32]));
    assert_eq!(listed(&["buffer.fill[6-]"]), fills(&[64, 128]));
    assert_eq!(
        listed(&["buffer.fill[6-99]", "buffer.fill[-0]", "buffer.fill[7]"]),
        fills(&[1, 64, 128])
    );
    assert_eq!(listed(&["buf*.fill[1*B]"]), fills(&[1, 16, 128]));
    assert_eq!(listed(&["buffer.fill", "--exclude", "buffer.fill[1-6]"]), fills(&[1, 128]));
    assert_eq!(listed(&["buffer.fill", "--exclude", "*.fill[0-5],*.fill[7]"]), fills(&[64]));
    assert_eq!(listed(&["rect"]), listed(&["rect.copy,rect.read", "rect.write"]));
    let rest = listed(&["--exclude", "rect"]);
    assert_eq!(rest.len() + listed(&["rect"]).len(), listed(&[]).len());
}

#[test]
fn either_list_serves_as_a_file_of_names() {
    let (folder, all) = (TempDir::new().unwrap(), listed(&["--exclude", "buffer.fill[3]"]));
    for options in [&["--list"][..], &["--list", "-v"]] {
        let list = test(&no_driver(), &[options, &["--exclude", "buffer.fill[3]"]].concat()).stdout;
        assert_says(&list, &["buffer.fill[4B] "]);
        assert_eq!(listed(&["--include-from", &file(&folder, "list", list)]), all);
    }
    let distinct: std::collections::HashSet<_> = all.iter().collect();
    assert_eq!(distinct.len(), all.len());
}

#[test]
fn files_may_be_as_editors_save_them() {
    let folder = TempDir::new().unwrap();
    let text = "\u{feff}# smoke\r\n\r\n  buffer.fill[ 0 - 2 ]\t# short ones\r\nbuffer.fill[7]";
    let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let avoid = file(&folder, "avoid", b"# caf\xe9\rbuffer.fill[2B]\r");
    for content in [text.as_bytes(), &wide] {
        let wanted = file(&folder, "wanted", content);
        assert_eq!(
            listed(&["--include-from", &wanted, "--exclude-from", &avoid]),
            fills(&[1, 4, 128])
        );
    }
    let nothing = file(&folder, "nothing", "# none yet\n");
    assert_eq!(listed(&["--exclude-from", &nothing]), listed(&[]));
}

#[test]
fn a_name_that_matches_nothing_is_an_error() {
    let folder = TempDir::new().unwrap();
    let misspelt = file(&folder, "misspelt", "rect\r\n\r\nbufer\r\n");
    let empty = file(&folder, "empty", "# none yet\n");
    for (options, message) in [
        (&["rect", "bufer"][..], "\"bufer\" matches no test; `clforge test --list`"),
        (&["--exclude", "bufer"], "\"bufer\" matches no test"),
        (&["buffer.fill[8-]"], "matches no sub-test; buffer.fill has 0 to 7"),
        (&["buffer.fill[3B]"], "matches no sub-test"),
        (&["buffer.fill[5-2]"], "is not a name"),
        (&["buffer.fill[2"], "is not a name"),
        (&["buffer.fill[99999999999999999999]"], "is not a name"),
        (&["rect buffer"], "is not a name"),
        (&[""], "is not a name"),
        (&["rect", "--exclude", "rect"], "nothing to run"),
        (&["--include-from", &misspelt], "misspelt:3: \"bufer\" matches no test"),
        (&["--include-from", &empty], "empty names no test"),
        (&["--include-from", "/dev/zero"], "over the limit of 1 MiB"),
        (&["--exclude-from", "absent"], "cannot read absent"),
        (&["--timeout", "0"], "from 1e-9 to 1e19"),
        (&["--timeout", "1e30"], "from 1e-9 to 1e19"),
        (&["rect"], "no OpenCL device is available; install"),
    ] {
        assert_refused(&test(&no_driver(), options), &[message]);
    }
}
