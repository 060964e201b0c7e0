//! Types from the specification's tables, which are written here in the forms that Khronos uses.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use clforge_test_support::run;
use flate2::Compression;
use flate2::write::GzEncoder;
use xtask::spec::Spec;

use crate::checkout::*;

const TABLE: &str = "
.Names that a widget answers
[cols=\"1,1,2\",options=\"header\"]
|====
| Widget Info | Return Type | Description
| {CL_WIDGET_NAME_anchor}

include::{generated}/api/version-notes/CL_WIDGET_NAME.asciidoc[]
  | {char_TYPE}[] footnote:[It has a NUL.]
      | Unlike {CL_WIDGET_FLAGS}, this is text \\| not bits.
ifdef::cl_ext_spin[]
| {CL_WIDGET_OWNER_anchor}
  | {cl_widget_TYPE}
      a| Another widget, or `NULL`.
endif::cl_ext_spin[]
// | {CL_WIDGET_FLAGS_anchor} | {cl_int_TYPE} | Commented out.
| `CL_WIDGET_FLAGS` | `cl_widget_flags` | As in a vendor's text.
|====

|====
| Code | Meaning
| {CL_INVALID_WIDGET} | A table of another kind.
|====
";

/// The small registry with one more info name.
fn next_registry() -> String {
    let defined = "<enum value=\"0x1000\"";
    let text = replaced(
        REGISTRY,
        defined,
        &format!("<enum value=\"0x1003\" name=\"CL_WIDGET_OWNER\"/>{defined}"),
    );
    let listed = "<enum name=\"CL_WIDGET_NAME\"/>";
    replaced(&text, listed, &format!("{listed}<enum name=\"CL_WIDGET_OWNER\"/>"))
}

fn with_table(table: &str) -> Checkout {
    let checkout = Checkout::small();
    checkout.write("mirror/v1.0.1/cl.xml", next_registry());
    checkout.write("docs/api/widgets.asciidoc", table);
    checkout
}

#[test]
fn rows_are_found_through_directives_footnotes_and_comments() {
    for table in [TABLE.to_owned(), format!("\u{feff}{}", replaced(TABLE, "\n", "\r\n"))] {
        let rows = Spec::read(&with_table(&table).path("docs")).unwrap().rows;
        let rows = rows.iter().map(|row| format!("{} {}", row.c_type.as_ref().unwrap(), row.name));
        let expected = [
            "char[] CL_WIDGET_NAME",
            "cl_widget CL_WIDGET_OWNER",
            "cl_widget_flags CL_WIDGET_FLAGS",
        ];
        assert_eq!(Vec::from_iter(rows), expected);
    }
}

#[test]
fn a_new_name_gets_its_type_from_its_row() {
    let checkout = with_table(TABLE);
    assert_has(
        &checkout.fails("update v1.0.1"),
        &["the specification was not read", "CL_WIDGET_OWNER"],
    );
    let said = checkout.passes("update v1.0.1 --spec docs").stdout;
    assert_has(&said, &["3 agree", "0 disagree", "4 of 4 info names typed"]);
    let entry = "info.cl_widget_info.CL_WIDGET_OWNER = { type = \"cl_widget\", nullable = true }";
    assert_has(&checkout.read("registry/overlay/v1.0.1-spec.toml"), &[entry]);
    checkout.passes("gen --check");
}

#[test]
fn a_disagreement_stops_the_update_until_the_overlay_owns_up_to_it() {
    let table = replaced(TABLE, "`cl_widget_flags`", "`cl_uint`");
    let checkout = with_table(&table);
    let said = checkout.fails("update v1.0.1 --spec docs");
    let (ours, theirs) = (
        place(OVERLAY_PATH, OVERLAY, "CL_WIDGET_FLAGS"),
        place("widgets.asciidoc", &table, "`cl_uint`"),
    );
    assert_has(&said, &[&ours, theirs.trim_end_matches(':'), "spec = \"cl_uint\""]);

    let entry =
        "{ type = \"cl_widget_flags\", spec = \"cl_uint\", why = \"Bit 40 does not fit.\" }";
    checkout.write(OVERLAY_PATH, replaced(OVERLAY, "\"cl_widget_flags\"", entry));
    assert_has(&checkout.passes("update v1.0.1 --spec docs").stdout, &["1 are overruled"]);
}

#[test]
fn a_checkout_of_another_tag_is_warned_of() {
    for (registry, is_another) in
        [(REGISTRY.into(), true), (next_registry().replace('\n', "\r\n"), false)]
    {
        let checkout = with_table(TABLE);
        checkout.write("docs/xml/cl.xml", registry);
        let said = checkout.passes("update v1.0.1 --spec docs").stderr;
        assert_eq!(said.contains("is not the registry of v1.0.1"), is_another, "{said}");
    }
}

#[test]
fn a_folder_without_tables_is_refused() {
    let said = with_table("Only prose.").fails("update v1.0.1 --spec docs");
    assert_has(&said, &["docs", "no table", "remedy: "]);
}

#[test]
fn the_registry_and_the_archive_are_downloaded_when_nothing_is_given() {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::fast()));
    archive.append_dir_all("OpenCL-Docs-1.0.1", with_table(TABLE).path("docs")).unwrap();
    let archive = archive.into_inner().unwrap().finish().unwrap();
    let files = [("/v1.0.1/xml/cl.xml", next_registry().into_bytes()), ("/v1.0.1.tar.gz", archive)];

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for ((path, body), stream) in files.iter().zip(listener.incoming()) {
            let mut stream = stream.unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
            assert_eq!(request[0], format!("GET {path} HTTP/1.1"));
            write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
            stream.write_all(body).unwrap();
        }
    });

    let checkout = Checkout::small();
    let said = run(checkout.online("update v1.0.1").env("CLFORGE_REGISTRY_URL", address)).stdout;
    assert_has(&said, &["Typed from the specification", "CL_WIDGET_OWNER"]);
    assert_eq!(checkout.read("registry/cache/v1.0.1/cl.xml"), next_registry());
}
