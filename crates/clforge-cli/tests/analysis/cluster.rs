//! Traces of jobs: many ranks, several hosts, and more files than can be open.

use std::fs;

use clforge_test_support::{Driver, require, run, tool};
use clforge_trace::format::{BlockHeader, HEADER_BYTES, PROLOGUE_BYTES, block};
use serde_json::json;

use crate::harness::{Bench, CLFORGE, assert_has};
use crate::support::{json, list, row, sum};
use crate::whole::WRITERS;

#[test]
fn mpirun_writes_one_trace() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl))
        .with("OMPI_ALLOW_RUN_AS_ROOT", "1")
        .with("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1");
    let mut mpirun = bench.command(require!(tool("mpirun.openmpi")));
    // It starts no process on another host, and so needs no ssh.
    mpirun.args(["--mca", "plm", "isolated", "--oversubscribe", "-n", "4", CLFORGE]);
    mpirun.args(["record", "--device-timing", "-o", "trace", "--", "sh", "-c"]);
    let output =
        run(mpirun.arg(r#""$0" work $((OMPI_COMM_WORLD_RANK + 1))"#).arg(bench.program.path()));
    assert_eq!(output.stderr.matches("calls by 1 process").count(), 1, "{output}");

    let tally = require!(bench.assert_all_agree());
    let own =
        output.stdout.lines().map(|line| line.split(' ').next().unwrap().parse::<u64>().unwrap());
    assert_eq!(row(&tally["kernels"], "twice")["total_ns"], own.sum::<u64>());
    let by_rank = bench.tally(&["--by", "rank"]);
    let launches = list(&by_rank["groups"])
        .iter()
        .map(|it| [&it["rank"], &row(&it["kernels"], "twice")["count"]]);
    assert_eq!(json!(launches.collect::<Vec<_>>()), json!([[0, 1], [1, 2], [2, 3], [3, 4]]));
    assert!(list(&bench.check()["findings"]).is_empty());
    assert!(bench.path("dump/rank3.program-1/program-1/source.cl").is_file());
}

#[test]
fn ranks_come_from_mpich_and_slurm_too() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    for variables in [
        &[("PMI_RANK", "5")][..],
        &[("PMIX_RANK", "6")],
        &[("SLURM_STEP_ID", "0"), ("SLURM_PROCID", "10")],
    ] {
        let mut record = bench.command(CLFORGE);
        record.envs(variables.iter().copied()).args(["record", "-o", "trace", "--"]);
        run(record.arg(bench.program.path()).args(["crowd", "2"]));
    }
    let tally = bench.tally(&["--by", "rank"]);
    let groups =
        list(&tally["groups"]).iter().map(|it| json!([it["rank"], sum(&it["calls"], "count")]));
    assert_eq!(json!(groups.collect::<Vec<_>>()), json!([[5, 2], [6, 2], [10, 2]]));
}

/// Rewrites a file's facts as those of another host, whose wall clock was `ahead_ns` ahead.
fn move_to_another_host(file: &mut [u8], ahead_ns: u64) {
    let (header, payload) = file[PROLOGUE_BYTES..].split_at_mut(HEADER_BYTES);
    let mut block: BlockHeader = bytemuck::pod_read_unaligned(header);
    assert_eq!(block.kind, block::PROCESS);
    let payload = &mut payload[..block.length as usize];
    let changed = std::str::from_utf8(payload).unwrap().split('\0').map(|entry| {
        match entry.split_once('=') {
            Some((key @ ("host" | "boot"), value)) => format!("{key}={}", "\"".repeat(value.len())),
            Some(("epoch_ns", value)) => {
                format!("epoch_ns={}", value.parse::<u64>().unwrap() + ahead_ns)
            }
            _ => entry.to_owned(),
        }
    });
    let changed = changed.collect::<Vec<_>>().join("\0");
    payload.copy_from_slice(changed.as_bytes());
    block.payload_crc = crc32fast::hash(payload);
    block.header_crc = block.checksum();
    header.copy_from_slice(bytemuck::bytes_of(&block));
}

#[test]
fn hosts_are_aligned_by_wall_clock_and_may_share_pids() {
    const AHEAD_NS: u64 = 250_000_000;
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&["--device-timing"], &["work", "2"]);
    let mut copy = fs::read(&bench.files()[0]).unwrap();
    move_to_another_host(&mut copy, AHEAD_NS);
    fs::write(bench.trace().join("other.clt"), copy).unwrap();

    require!(bench.assert_all_agree());
    assert_eq!(list(&bench.tally(&["--by", "host"])["groups"]).len(), 2);
    assert_eq!(fs::read_dir(bench.path("ctf")).unwrap().count(), 2);
    let [spread] = require!(
        bench.duckdb(["SELECT DISTINCT max(start_ns) - min(start_ns), count(DISTINCT host)
        FROM 'device_commands.parquet' GROUP BY call"])
    );
    assert_eq!(spread, json!([[AHEAD_NS, 2]]));
    let events = bench.chrome_events();
    let builds: Vec<_> = list(&events).iter().filter(|it| it["name"] == "clBuildProgram").collect();
    assert_ne!(builds[0]["pid"], builds[1]["pid"]);
}

#[test]
fn more_files_than_may_be_open() {
    let bench = require!(Bench::with_scenarios(Driver::Pocl));
    bench.record(&[], &["crowd", "300"]);
    let limited = |words: &[&str]| {
        // Each core reads one file and writes one at a time.
        let most = 16 + 2 * std::thread::available_parallelism().unwrap().get().min(128);
        let script = format!(r#"ulimit -n {most} && exec "$@""#);
        let output = run(bench.command("sh").args(["-c", &script, "sh", CLFORGE]).args(words));
        assert_eq!(output.stderr, "", "{words:?}");
        output.stdout
    };
    assert_eq!(sum(&json(&limited(&["tally", "trace", "--json"]))["calls"], "count"), 300);
    assert_eq!(limited(&["print", "trace"]).matches("clGetPlatformIDs").count(), 300);
    assert_has(&limited(&["check", "trace"]), &["No findings."]);
    for (number, (words, _)) in WRITERS.into_iter().enumerate() {
        limited(&[words, &["trace", "-o", &format!("out{number}")]].concat());
    }
    assert_eq!(require!(bench.assert_all_agree())["process_count"], 300);
}
