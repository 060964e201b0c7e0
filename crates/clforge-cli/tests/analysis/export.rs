//! `clforge export`, read back by the tools that it is for.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use clforge_test_support::{Driver, Missing, python_with, require, root, run, tool};
use serde_json::{Value, json};

use crate::harness::{Bench, assert_has, wheel};
use crate::support::{json, list, row, sum};

impl Bench {
    pub fn export(&self, format: &str) {
        let _ = fs::remove_dir_all(self.path(format));
        self.clforge(&["export", "trace", "--format", format, "-o", format]);
    }

    pub fn chrome_events(&self) -> Value {
        self.export("chrome");
        json(&fs::read_to_string(self.path("chrome")).unwrap())["traceEvents"].take()
    }

    /// It reads the export in `ctf`.
    pub fn babeltrace(&self, options: &[&str]) -> Result<String, Missing> {
        let output = run(self.command(tool("babeltrace2")?).arg("ctf").args(options));
        assert_eq!(output.stderr, "");
        Ok(output.stdout)
    }

    /// The rows of each query, on the export in `parquet`.
    pub fn duckdb<const N: usize>(&self, queries: [&str; N]) -> Result<[Value; N], Missing> {
        let script = "import duckdb, json, sys
for query in sys.argv[1:]: print(json.dumps(duckdb.sql(query).fetchall()))";
        let mut python = self.command(python_with("sys")?);
        python.env("PYTHONPATH", wheel("duckdb")?).current_dir(self.path("parquet"));
        let printed = run(python.args(["-c", script]).args(queries)).stdout;
        Ok(printed.lines().map(json).collect::<Vec<_>>().try_into().unwrap())
    }
}

/// The trace of `work`, and the device times that the program saw for its two kernels.
fn worked() -> Result<(Bench, [u64; 2]), Missing> {
    let bench = Bench::with_scenarios(Driver::Pocl)?;
    let printed = bench.record(&["--device-timing"], &["work", "5"]).stdout;
    let own: Vec<u64> = printed.split_whitespace().map(|time| time.parse().unwrap()).collect();
    Ok((bench, own.try_into().unwrap()))
}

fn nanoseconds(microseconds: &Value) -> u64 {
    (microseconds.as_f64().unwrap() * 1e3).round() as u64
}

#[test]
fn chrome_has_device_tracks_and_arrows() {
    let (bench, own) = require!(worked());
    let events = bench.chrome_events();
    let all = |field: &'static str, value: Value| {
        list(&events).iter().filter(move |it| it[field] == value)
    };
    for (name, own_ns) in ["twice", "main::thrice"].into_iter().zip(own) {
        assert_eq!(all("name", name.into()).map(|it| nanoseconds(&it["dur"])).sum::<u64>(), own_ns);
    }

    let place = |event: &Value| [&event["pid"], &event["tid"], &event["ts"]].map(Value::to_string);
    let slice_at = |end: &Value| all("ph", "X".into()).find(|it| place(it) == place(end)).unwrap();
    let mut arrows = Vec::new();
    for start in all("ph", "s".into()) {
        let [_, finish] = all("id", start["id"].clone()).collect::<Vec<_>>()[..] else {
            panic!("{start}")
        };
        assert_eq!([&finish["ph"], &finish["bp"]], ["f", "e"]);
        assert_eq!(slice_at(start)["name"], slice_at(finish)["args"]["enqueued_by"]);
        arrows.push(slice_at(finish));
    }
    let tally = bench.tally(&[]);
    assert_eq!(arrows.len() as u64, sum(&tally["devices"], "timed"));

    let moved = arrows.iter().filter_map(|it| it["args"]["bytes"].as_u64());
    assert_eq!(moved.sum::<u64>(), sum(&tally["transfers"], "bytes"));
    let enqueue = &bench.calls("clEnqueueNDRangeKernel")[0];
    assert_eq!(row(&events, "clEnqueueNDRangeKernel")["args"]["call number"], enqueue["call"]);
    let first = arrows.iter().find(|it| it["name"] == "twice").unwrap();
    for time in ["queued_ns", "submit_ns"] {
        assert_eq!(first["args"][time], enqueue["execution"][time].as_u64().unwrap());
    }

    let launch = arrows.iter().find(|it| it["name"] == "main::thrice").unwrap();
    assert_eq!(launch["args"]["shape"], "4096 / 16");
    assert_has(launch["args"]["argument 0"].as_str().unwrap(), &["cl_mem", "16.0 KiB"]);
    let names: String = all("ph", "M".into())
        .filter(|it| it["pid"] == launch["pid"])
        .map(Value::to_string)
        .collect();
    assert_has(&names, &[tally["devices"][0]["name"].as_str().unwrap(), "queue 0x"]);
    assert_eq!(row(&events, "clBuildProgram")["args"]["options"], "-DMARKUP=</script><b>bold</b>");
    let memory: Vec<_> = all("ph", "C".into()).map(|it| &it["args"]["bytes"]).collect();
    assert_eq!(memory, [16384, 32768, 16384, 0]);
}

#[test]
fn chrome_counts_the_memory_that_the_last_call_releases() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["buffer_last"]);
    let events = bench.chrome_events();
    let counts = list(&events).iter().filter(|it| it["ph"] == "C");
    assert_eq!(counts.map(|it| &it["args"]["bytes"]).collect::<Vec<_>>(), [64, 0]);
}

/// The number after `name = ` in a line of babeltrace2's.
fn field(line: &str, name: &str) -> u64 {
    let text =
        line.split(&format!(" {name} = ")).nth(1).unwrap_or_else(|| panic!("{name} in {line}"));
    let text = text.split([',', ' ']).next().unwrap();
    text.strip_prefix("0x")
        .map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16))
        .unwrap()
}

#[test]
fn ctf_has_the_calls_and_the_programs_own_times() {
    let (bench, own) = require!(worked());
    bench.export("ctf");
    let text = require!(bench.babeltrace(&["--clock-cycles", "--no-delta"]));
    let all = |name: &'static str| text.lines().filter(move |line| line.contains(name));
    let first = |name| all(name).next().unwrap();

    let launches = bench.calls("clEnqueueNDRangeKernel");
    let (launch, entry) = (&launches[0], first("lttng_ust_opencl:clEnqueueNDRangeKernel_entry:"));
    assert_has(
        entry,
        &[
            launch["host"].as_str().unwrap(),
            "_global_work_size_vals_length = 1, global_work_size_vals = [ [0] = 64 ]",
        ],
    );
    assert_eq!(
        [&launch["pid"], &launch["tid"]],
        ["vpid", "vtid"].map(|name| field(entry, name)).each_ref()
    );
    assert_eq!(launch["args"]["kernel"], format!("{:#x}", field(entry, "kernel")));
    let exit = first("clEnqueueNDRangeKernel_exit:");
    let [start_ns, end_ns] = [entry, exit].map(|line| line[1..21].parse::<u64>().unwrap());
    assert_eq!([&launch["start_ns"], &launch["duration_ns"]], [start_ns, end_ns - start_ns]);
    assert_has(first("clCreateKernel_entry:"), &[r#"kernel_name_val = "twice""#]);
    assert_eq!(field(first("clCreateKernel_exit:"), "kernel"), field(entry, "kernel"));
    assert_has(
        first("clEnqueueReadBufferRect_entry:"),
        &["region_vals = [ [0] = 16, [1] = 4, [2] = 2 ]"],
    );

    // The write before the launches has no event of the program's.
    let started = all(":event_profiling:").map(|line| field(line, "event"));
    let results: Vec<_> = all(":event_profiling_results:").collect();
    assert!(started.eq(results.iter().map(|line| field(line, "event"))));
    assert_eq!(field(results[1], "event"), field(exit, "event_val"));
    let time =
        |lines: &[&str]| lines.iter().map(|it| field(it, "end") - field(it, "start")).sum::<u64>();
    assert_eq!([time(&results[1..6]), time(&results[6..8])], own);
    let asked = &bench.calls("clGetEventProfilingInfo")[0]["args"];
    assert_eq!(asked["param_value"], field(results[1], "start"));
}

#[test]
fn ctf_declares_every_event_as_the_model_does() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["crowd", "1"]);
    bench.export("ctf");
    let script = "import json, sys, yaml
events = yaml.safe_load(open(sys.argv[1]))['events']
print(json.dumps({name: list(fields.items()) for name, fields in events.items()}))";
    let mut python = Command::new(require!(python_with("yaml")));
    let model = json(
        &run(python.args(["-c", script]).arg(root().join("generated/model/opencl_model.yaml")))
            .stdout,
    );

    let details = require!(bench.babeltrace(&["-c", "sink.text.details", "--params=with-data=no"]));
    let mut declared = BTreeMap::new();
    for class in details.split("Event class `").skip(1) {
        let (name, payload) = class.split_once('`').unwrap();
        let payload = payload.replace("\n          Element:", "");
        let members =
            payload.lines().filter_map(|line| line.strip_prefix("        ")?.split_once(": "));
        let members = members.filter(|(name, _)| !name.starts_with(' '));
        declared.insert(
            name,
            members.map(|(name, class)| [name, class].map(str::to_owned)).collect::<Vec<_>>(),
        );
    }
    assert_eq!(declared.len(), model.as_object().unwrap().len());
    for (event, fields) in model.as_object().unwrap() {
        let mut members = declared[&**event].iter();
        for pair in list(fields) {
            let (name, lttng) = (pair[0].as_str().unwrap(), pair[1]["lttng"].as_str().unwrap());
            if lttng.starts_with("ctf_sequence") {
                assert_eq!(members.next().unwrap()[0], format!("_{name}_length"), "{event}");
            }
            let [found, class] = members.next().unwrap_or_else(|| panic!("{event} lacks {name}"));
            let expected = match lttng {
                "ctf_string" | "ctf_sequence_text" => "String".to_owned(),
                "ctf_array" => format!("Static array (Length {})", pair[1]["length"]),
                "ctf_sequence" | "ctf_sequence_hex" => "Dynamic array".to_owned(),
                _ => "igned integer".to_owned(),
            };
            assert!(
                found == name && class.contains(&expected),
                "{event}: {found}: {class}, not {pair}"
            );
            assert_eq!(
                class.contains("Base 16"),
                lttng.ends_with("_hex"),
                "{event}: {name}: {class}"
            );
        }
        assert_eq!(members.next(), None, "{event}");
    }
}

#[test]
fn duckdb_reproduces_the_tally() {
    let (bench, _) = require!(worked());
    bench.export("parquet");
    let times = "name, count(*), sum(duration_ns), min(duration_ns), max(duration_ns)";
    let commands =
        |kind| format!("FROM 'device_commands.parquet' WHERE kind = '{kind}' GROUP BY name");
    let [calls, kernels, transfers, joined] = require!(bench.duckdb([
        &format!("SELECT {times}, count(*) FILTER (WHERE failed) FROM 'calls.parquet' WHERE NOT callback GROUP BY name"),
        &format!("SELECT {times}, count_if(status <> 'CL_SUCCESS') {}", commands("kernel")),
        &format!("SELECT {times}, sum(bytes) {}", commands("transfer")),
        "SELECT d.name, d.shape, c.args ->> 'global_work_size', c.rank, c.status FROM 'calls.parquet' c
         JOIN 'device_commands.parquet' d USING (process, call) WHERE kind = 'kernel' ORDER BY d.start_ns LIMIT 1",
    ]));
    let tally = bench.tally(&[]);
    for (rows, table, last) in [
        (calls, "calls", "failures"),
        (kernels, "kernels", "failures"),
        (transfers, "transfers", "bytes"),
    ] {
        assert_eq!(list(&rows).len(), list(&tally[table]).len(), "{table}");
        for found in list(&rows) {
            let expected = row(&tally[table], found[0].as_str().unwrap());
            assert_eq!(
                *found,
                json!(
                    ["name", "count", "total_ns", "min_ns", "max_ns", last].map(|it| &expected[it])
                )
            );
        }
    }
    assert_eq!(joined, json!([["twice", "64 / auto", "[64]", null, "CL_SUCCESS"]]));
}

#[test]
fn parquet_numbers_calls_from_1_and_leaves_an_unknown_device_null() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--include", "clEnqueue*"], &["work", "1"]);
    bench.export("parquet");
    let [calls, devices] = require!(bench.duckdb([
        "SELECT call, start_ns FROM 'calls.parquet' ORDER BY call",
        "SELECT DISTINCT device FROM 'device_commands.parquet'",
    ]));
    let lines = bench.calls("*");
    let numbered = (1..).zip(&lines).map(|(number, line)| json!([number, line["start_ns"]]));
    assert_eq!(calls, numbered.collect::<Value>());
    assert_eq!(devices, json!([[null]]));
}
