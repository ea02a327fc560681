//! Starting and stopping.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use hyper_util::server::graceful::GracefulShutdown;
use mv_index::Progress;
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Runtime};
use tokio::time::sleep;

use super::api::Router;
use super::connections::{OwnThreads, accept};
use super::guard::Guard;
use super::lane::{Lane, Lanes};
use super::openapi;
use super::service::Service;
use crate::call::State;
use crate::limits::MAX_CONNECTIONS;
use crate::store::{Backups, Catalog, Models};
use crate::system::{StopSignals, allow_many_files};
use crate::watch::{Auditor, Log, Metrics};
use crate::{Config, StartError, routes};

/// How long callers have to fetch their answers once the last call has ended.
const LAST_ANSWERS_TIME: Duration = Duration::from_secs(5);

/// A server that listens, and answers once it [runs](Server::run).
pub struct Server {
    service: Arc<Service>,
    listener: TcpListener,
    address: SocketAddr,
    signals: StopSignals,
    threads: OwnThreads,
    runtime: Runtime,
}

impl Server {
    /// Checks the settings, opens the indexes, loads the models, and only then listens. `progress` follows downloads.
    ///
    /// From then on SIGTERM and Ctrl-C are the server's to handle, and a panic is logged without its message.
    pub fn bind(config: Config, progress: &Progress) -> Result<Self, StartError> {
        let guard = Guard::new(&config)?;
        allow_many_files();
        let no_thread = StartError::io("start a thread");
        let (api, lanes) = (routes::all(), Lanes::new(&config));
        let state = State {
            catalog: Catalog::open(&config.folder)?,
            backups: Backups::new(&config),
            models: Models::load(&config, progress)?,
            auditor: config.live_recall.then(Auditor::start).transpose().map_err(&no_thread)?,
            metrics: Metrics::new(lanes.counter()),
            log: Log::start(config.logging).map_err(&no_thread)?,
            openapi: openapi::describe(&api, guard.has_keys()),
        };
        state.log.take_over_panics();
        warm_up(&state, progress);

        // Tokio would start more threads whenever one is slow to get a core, and each would get a search's buffers.
        let in_place = Lane::Search.turns() + Lane::Status.turns();
        let runtime =
            Builder::new_multi_thread().max_blocking_threads(in_place).thread_name("mv-http").enable_all().build();
        let runtime = runtime.map_err(&no_thread)?;
        let threads = OwnThreads::start().map_err(&no_thread)?;
        let entered = runtime.enter();
        let signals = StopSignals::new().map_err(StartError::io("handle signals"))?;
        let listening = listen(config.address).and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) = listening.map_err(StartError::io(format_args!("listen on {}", config.address)))?;
        drop(entered);
        let service = Arc::new(Service { state: Arc::new(state), guard, router: Router::new(api), lanes });
        Ok(Self { service, listener, address, signals, threads, runtime })
    }

    /// Where it listens, with the port that the system chose if that was zero.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Answers until SIGTERM or Ctrl-C, and then finishes the calls under way. A second signal ends it at once.
    ///
    /// Background upkeep is not waited for: the process should end, and the next write or `maintain` resumes it.
    pub fn run(self) {
        let Self { service, listener, mut signals, threads, runtime, .. } = self;
        runtime.block_on(async {
            let connections = GracefulShutdown::new();
            tokio::select! {
                () = accept(listener, &service, threads, &connections) => {}
                () = signals.next() => {}
            }
            service.state.log.event("stopping once the calls under way have ended");
            tokio::select! {
                () = finish(connections, &service.lanes) => {}
                () = signals.next() => {}
            }
        });
        service.state.log.flush();
        runtime.shutdown_background();
    }
}

/// Opens each index and loads its model, so that no first search waits for that. One that fails stops no other.
fn warm_up(state: &State, progress: &Progress) {
    for (name, served) in state.catalog.all().unwrap_or_default() {
        let warmed = served.and_then(|served| match served.index.options()?.model {
            Some(_) => state.models.text_index(&served.index, None, progress).map(drop),
            None => Ok(()),
        });
        if let Err(problem) = warmed {
            state.log.event(&format!("the index {name}: {}", problem.for_the_log()));
        }
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    // A restart need not wait for old connections to expire. On Windows it would let others take the port.
    socket.set_reuseaddr(cfg!(unix))?;
    socket.bind(address)?;
    socket.listen(MAX_CONNECTIONS as u32)
}

/// Waits for every call, but not for ever for a caller who neither sends nor reads.
async fn finish(connections: GracefulShutdown, lanes: &Lanes) {
    let given_up = async {
        // Requests that are on their way in must first get their places.
        sleep(LAST_ANSWERS_TIME).await;
        lanes.emptied().await;
        sleep(LAST_ANSWERS_TIME).await;
    };
    tokio::select! {
        () = connections.shutdown() => lanes.emptied().await,
        () = given_up => {}
    }
}
