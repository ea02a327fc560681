//! Taking connections, and the threads that they are served on.
//!
//! The first few connections each get a thread to themselves, on which a search simply runs. The rest share Tokio's
//! workers, which must hand their other work over for each search. That costs a thread's wake-up and a warm cache, and
//! together those take longer than all the rest that the server adds.

use std::convert::Infallible;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::{GracefulShutdown, Watcher};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle};
use tokio::sync::Semaphore;

use super::service::Service;
use crate::limits::MAX_CONNECTIONS;
use crate::system::{cores, give_up_on_stalls, lock};

/// Each thread that searches keeps buffers of its own, so not every connection can have one.
const OWN_THREADS_PER_CORE: usize = 4;
/// So many connections past the limit get one answer each. Further ones wait to be taken.
const SPARE_CONNECTIONS: usize = 256;
/// A connection is closed if no request begins for so long. Proxies commonly keep theirs for a minute.
const IDLE_TIME: Duration = Duration::from_secs(75);
const IDLE_TIME_OF_SPARES: Duration = Duration::from_secs(2);
/// It also bounds a request's headers.
const BUFFER_BYTES: usize = 64 << 10;
/// After a failure to take a connection, such as a lack of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

/// The threads that wait for a connection of their own. The one that was used last comes first.
#[derive(Clone)]
pub(super) struct OwnThreads(Arc<Mutex<Vec<Handle>>>);

impl OwnThreads {
    pub fn start() -> io::Result<Self> {
        let mut idle = Vec::new();
        for _ in 0..OWN_THREADS_PER_CORE * cores() {
            let runtime = Builder::new_current_thread().enable_all().build()?;
            idle.push(runtime.handle().clone());
            let thread = std::thread::Builder::new().name("mv-connection".into());
            thread.spawn(move || runtime.block_on(std::future::pending::<()>()))?;
        }
        Ok(Self(Arc::new(Mutex::new(idle))))
    }

    /// On one of them if any is free, and otherwise on the shared workers.
    fn spawn(&self, connection: impl Future<Output = ()> + Send + 'static) {
        let Some(thread) = lock(&self.0).pop() else { return drop(tokio::spawn(connection)) };
        let idle = self.0.clone();
        thread.spawn(async move {
            connection.await;
            lock(&idle).push(Handle::current());
        });
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Kept,
    Spare,
}

/// Goes on until it is dropped.
pub(super) async fn accept(listener: TcpListener, service: &Arc<Service>, threads: OwnThreads, all: &GracefulShutdown) {
    let places = Arc::new(Semaphore::new(MAX_CONNECTIONS + SPARE_CONNECTIONS));
    while let Ok(place) = places.clone().acquire_owned().await {
        let Ok(stream) = listener.accept().await.and_then(|(stream, _)| stream.into_std()) else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let standing = if places.available_permits() < SPARE_CONNECTIONS { Standing::Spare } else { Standing::Kept };
        let (service, shutdown) = (service.clone(), all.watcher());
        threads.spawn(async move {
            // From here on it is watched by the thread that serves it.
            if let Ok(stream) = TcpStream::from_std(stream) {
                serve(stream, standing, service, shutdown).await;
            }
            drop(place);
        });
    }
}

async fn serve(stream: TcpStream, standing: Standing, service: Arc<Service>, shutdown: Watcher) {
    let _ = stream.set_nodelay(true);
    give_up_on_stalls(&stream);
    let respond = service_fn(move |request| {
        let service = service.clone();
        async move { Ok::<_, Infallible>(service.respond(request).await) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .keep_alive(standing == Standing::Kept)
        .header_read_timeout(if standing == Standing::Kept { IDLE_TIME } else { IDLE_TIME_OF_SPARES })
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(stream), respond);
    // An error is that of a caller who left or does not speak HTTP, and there is nobody to tell.
    let _ = shutdown.watch(connection).await;
}
