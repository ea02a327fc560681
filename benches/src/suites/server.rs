//! `mvsearch serve`, called from this process over loopback. The two share the machine's cores.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use mv_index::SearchOptions;
use mv_index::metrics::Latency;
use serde_json::json;

use crate::bench::Bench;
use crate::measure::{Workload, time};
use crate::serving::{Client, Request, Server, packed};
use crate::table::{figure, header, ratio, row, share};
use crate::truth::Task;

const SEARCH: &str = "POST /indexes/bench/search";

fn searches(bench: &Bench, ef: Option<usize>) -> Vec<Request> {
    let request = |query: &Vec<f32>| Request::new(SEARCH, json!({"query": packed(query, bench.data.dim), "ef": ef}));
    bench.data.queries.iter().map(request).collect()
}

/// The time of each of the requests, which are sent one after another and over again for so long.
fn repeat(client: &mut Client, requests: &[Request], duration: Duration) -> Result<Vec<f64>> {
    let start = Instant::now();
    requests.iter().cycle().take_while(|_| start.elapsed() < duration).map(|request| client.time(request)).collect()
}

fn warm_server(bench: &Bench) -> Result<Server> {
    let server = Server::start(bench)?;
    repeat(&mut server.connect()?, &searches(bench, None), Duration::from_secs(2))?;
    Ok(server)
}

/// Runs `work` on so many threads, each with a connection of its own, while `watch` runs on this one.
fn in_clients(
    server: &Server,
    clients: usize,
    work: impl Fn(&mut Client) -> Result<()> + Sync,
    watch: impl FnOnce() -> Result<()>,
) -> Result<()> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = (0..clients).map(|_| scope.spawn(move || work(&mut server.connect()?))).collect();
        watch()?;
        threads.into_iter().try_for_each(|thread| thread.join().expect("a client panicked"))
    })
}

pub fn overhead(bench: &Bench) -> Result<()> {
    const ROUNDS: usize = 9;
    let (server, queries) = (warm_server(bench)?, &bench.data.queries);
    let mut client = server.connect()?;
    let listed = |query: &Vec<f32>| {
        // Through a `Value`, each number would get the digits of an f64.
        Ok(Request::new(
            SEARCH,
            format!(r#"{{"query":{}}}"#, serde_json::to_string(&Vec::from_iter(query.chunks(bench.data.dim)))?),
        ))
    };
    let (base64, lists) = (searches(bench, None), queries.iter().map(listed).collect::<Result<Vec<_>>>()?);
    let ways = [("The library", None), ("Base64", Some(base64)), ("JSON lists", Some(lists))];

    // The ways take turns, so that a busy spell does not fall on just one.
    let mut times = vec![vec![Vec::new(); queries.len()]; ways.len()];
    for _ in 0..ROUNDS {
        for ((_, requests), times) in ways.iter().zip(&mut times) {
            for (at, query) in queries.iter().enumerate() {
                times[at].push(match requests {
                    Some(requests) => client.time(&requests[at])?,
                    None => time(|| server.index.search(query, &SearchOptions::top(10)))?,
                });
            }
        }
    }
    let mean_of_medians =
        |times: Vec<Vec<f64>>| Latency::of(times.into_iter().map(|of_one| Latency::of(of_one).p50).collect()).mean;
    let means: Vec<f64> = times.into_iter().map(mean_of_medians).collect();
    header(format_args!("{}; mean over queries of the median of {ROUNDS} times", bench.data), "Search | ms | ms added");
    for ((way, _), ms) in ways.iter().zip(&means) {
        row!(way, figure(*ms), format!("{:.3}", ms - means[0]));
    }
    let empty = repeat(&mut client, &[Request::new("GET /health", "")], Duration::from_millis(500))?;
    row!("None: /health, for the cost of a round trip", figure(Latency::of(empty).p50), "-");
    Ok(())
}

pub fn overload(bench: &Bench) -> Result<()> {
    /// Several times what the server lets wait.
    const CLIENTS: usize = 800;
    const BUSY_CLIENTS: usize = 16;
    const PERIODS: u32 = 6;
    let (server, requests) = (warm_server(bench)?, searches(bench, None));
    let (answered, refused) = (AtomicUsize::new(0), AtomicUsize::new(0));
    let duration = bench.duration();
    let period = duration / PERIODS;
    let take_rate = |count: &AtomicUsize| count.swap(0, Relaxed) as f64 / period.as_secs_f64();

    let keep_busy = |client: &mut Client| {
        answered.fetch_add(repeat(client, &requests, period)?.len(), Relaxed);
        Ok(())
    };
    in_clients(&server, BUSY_CLIENTS, keep_busy, || Ok(()))?;
    let capacity = take_rate(&answered);
    header(format_args!("{}; searches a second", bench.data), "Load | Sent | Answered | Refused with 429 | Private MB");
    row!("Capacity", figure(capacity), figure(capacity), 0, figure(server.private_mb()));

    // Requests are due at a fixed rate, however slow the answers are, and whichever client is free sends the next.
    let (start, sent) = (Instant::now(), AtomicUsize::new(0));
    let keep_pace = |client: &mut Client| {
        while start.elapsed() < duration {
            let number = sent.fetch_add(1, Relaxed);
            sleep(Duration::from_secs_f64(number as f64 / (2.0 * capacity)).saturating_sub(start.elapsed()));
            match client.call(&requests[number % requests.len()])? {
                200 => answered.fetch_add(1, Relaxed),
                429 => refused.fetch_add(1, Relaxed),
                status => bail!("status {status}"),
            };
        }
        Ok(())
    };
    in_clients(&server, CLIENTS, keep_pace, || {
        for end in (1..=PERIODS).map(|periods| period * periods) {
            sleep(end.saturating_sub(start.elapsed()));
            let (answered, refused) = (take_rate(&answered), take_rate(&refused));
            let load = format!("Twice that, to {end:.0?}");
            row!(load, figure(answered + refused), figure(answered), figure(refused), figure(server.private_mb()));
        }
        Ok(())
    })
}

pub fn writes(bench: &Bench) -> Result<()> {
    const DOCUMENTS_OF_AN_ADD: usize = 20;
    const SOURCES: usize = 4000;
    let (server, requests, dim) = (warm_server(bench)?, searches(bench, None), bench.data.dim);
    let sources = bench.data.prefix(SOURCES, 0).load()?;
    // Halves of two documents make one that is new, and like the others.
    let document = |number: usize| {
        let [first, second] =
            [number, number + 1 + number / sources.len()].map(|at| &sources[at % sources.len()].vectors);
        let middle = |vectors: &[f32]| vectors.len() / dim / 2 * dim;
        let vectors = [&first[..middle(first)], &second[middle(second)..]].concat();
        json!({"id": format!("new {number}"), "vectors": packed(&vectors, dim)})
    };
    let (added, duration) = (AtomicUsize::new(0), bench.duration() / 3);

    let columns = "Adds | Documents a second | Median ms | 99th percentile ms | That over idle";
    header(format_args!("{}; one client searches, and one adds {DOCUMENTS_OF_AN_ADD} at a time", bench.data), columns);
    let idle = Latency::of(repeat(&mut server.connect()?, &requests, duration)?);
    row!("None", 0, figure(idle.p50), figure(idle.p99), 1);
    for (pace, between) in [("Ten a second", Duration::from_millis(100)), ("Without a pause", Duration::ZERO)] {
        let (start, before) = (Instant::now(), added.load(Relaxed));
        let keep_adding = |client: &mut Client| {
            for turn in (1..).take_while(|_| start.elapsed() < duration) {
                let first = added.fetch_add(DOCUMENTS_OF_AN_ADD, Relaxed);
                let documents: Vec<_> = (first..first + DOCUMENTS_OF_AN_ADD).map(document).collect();
                client.ok(&Request::new("POST /indexes/bench/documents", json!({"documents": documents})))?;
                sleep((between * turn).saturating_sub(start.elapsed()));
            }
            Ok(())
        };
        in_clients(&server, 1, keep_adding, || {
            let busy = Latency::of(repeat(&mut server.connect()?, &requests, duration)?);
            let rate = (added.load(Relaxed) - before) as f64 / duration.as_secs_f64();
            row!(pace, figure(rate), figure(busy.p50), figure(busy.p99), ratio(busy.p99, idle.p99));
            Ok(())
        })?;
    }
    Ok(())
}

pub fn recall(bench: &Bench) -> Result<()> {
    const LOW_EF: usize = 10;
    let workload = Workload::new(&bench.data, Task::USUAL)?;
    let columns = "ef | True recall | Live recall | Of so many checks | Searches | Checks' share of the CPU time";
    header(format_args!("{}; one client searches, and the share is that of the second half", bench.data), columns);
    for ef in [None, Some(LOW_EF)] {
        let (server, requests) = (Server::start(bench)?, searches(bench, ef));
        // The checks start with some time in hand, which the first half uses up.
        let half = || -> Result<(usize, f64, f64)> {
            let count = repeat(&mut server.connect()?, &requests, bench.duration() / 4)?.len();
            Ok((count, server.metric("mvsearch_audit_cpu_seconds")?, server.metric("mvsearch_cpu_seconds")?))
        };
        let (early, audit_before, all_before) = half()?;
        let (late, audit, all) = half()?;
        row!(
            ef.map_or("Default".into(), |ef| ef.to_string()),
            share(workload.recall(&server.index, ef)?),
            share(server.metric("mvsearch_live_recall{")?),
            server.metric("mvsearch_live_recall_searches")?,
            early + late,
            share((audit - audit_before) / (all - all_before)),
        );
    }
    Ok(())
}
