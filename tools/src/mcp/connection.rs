//! One running server: its handshake, its tools, and calls to them.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, ClientConfig, ContentBlock, Implementation, JsonObject, PaginatedRequestParams,
    ProtocolVersion, SubscriptionFilter,
};
use rmcp::service::{ClientCacheConfig, NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient};
use tokio::sync::broadcast;
use tokio::time::{sleep, timeout};

use super::stdio::Local;
use super::{Answer, Definition, Failure, McpError, OnProgress, Progress, Remote, progress};
use crate::process::Program;

pub(super) const LONGEST_SILENCE: Duration = Duration::from_secs(45);
pub(super) const LONGEST_CALL: Duration = Duration::from_mins(10);
/// Saying goodbye must not hold up the exit.
const LONGEST_GOODBYE: Duration = Duration::from_secs(1);
/// More than any real server has; a cursor that goes in circles ends here.
const MOST_PAGES: usize = 200;
const LARGEST_LIST: usize = 16 << 20;

pub(super) type Service = RunningService<RoleClient, Listener>;

/// How a server is reached, with its secrets filled in.
#[derive(Debug, Hash)]
pub enum Route {
    Stdio(Program),
    Http(Remote),
}

/// Takes in what a server says unasked.
#[derive(Clone, Debug)]
pub(super) struct Listener {
    pub(super) reports: broadcast::Sender<Progress>,
    tools_changed: Arc<AtomicBool>,
}

impl Default for Listener {
    fn default() -> Self {
        Self { reports: broadcast::Sender::new(64), tools_changed: Arc::default() }
    }
}

impl ClientHandler for Listener {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.client_info = Implementation::new("osaurus", env!("CARGO_PKG_VERSION"));
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info
    }

    async fn on_progress(&self, report: Progress, _: NotificationContext<RoleClient>) {
        let _ = self.reports.send(report);
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.store(true, Ordering::Relaxed);
    }
}

/// Dropping it ends the server's process, if it has one.
#[derive(Debug)]
pub struct Connection {
    service: Service,
    local: Option<Local>,
}

impl Connection {
    pub async fn open(route: &Route) -> Result<Self, Failure> {
        let (service, local) = match route {
            Route::Stdio(program) => Local::start(program).await.map(|(service, local)| (service, Some(local)))?,
            Route::Http(remote) => (promptly(Box::pin(remote.connect())).await?, None),
        };
        // The caller keeps the list, and asks only when it wants the server's word.
        service.set_response_cache_config(ClientCacheConfig::disabled()).await;
        let connection = Self { service, local };
        // A server that will not take the subscription is still of use.
        let _ = promptly(connection.subscribe()).await;
        Ok(connection)
    }

    /// Since 2026-07-28, a server tells of changed tools only when asked to.
    async fn subscribe(&self) -> Result<(), McpError> {
        let Some(server) = self.service.peer_info().filter(|it| !it.protocol_version.has_initialize()) else {
            return Ok(());
        };
        if server.capabilities.tools.as_ref().is_some_and(|tools| tools.list_changed == Some(true)) {
            let mut changes = self.service.listen(SubscriptionFilter::builder().tools_list_changed().build()).await?;
            let tools_changed = Arc::clone(&self.service.service().tools_changed);
            tokio::spawn(async move {
                while let Ok(Some(_)) = changes.next().await {
                    tools_changed.store(true, Ordering::Relaxed);
                }
            });
        }
        Ok(())
    }

    pub fn is_open(&self) -> bool {
        !self.service.is_transport_closed()
    }

    /// Whether the server has announced a change since its tools were last listed.
    pub fn have_tools_changed(&self) -> bool {
        self.service.service().tools_changed.load(Ordering::Relaxed)
    }

    /// Every page of the server's tools.
    pub async fn tools(&self) -> Result<Vec<Definition>, Failure> {
        self.service.service().tools_changed.store(false, Ordering::Relaxed);
        match promptly(self.list_tools()).await {
            // One with only prompts or resources need not know the request.
            Err(McpError::Rejected(_))
                if self.service.peer_info().is_some_and(|it| it.capabilities.tools.is_none()) =>
            {
                Ok(Vec::new())
            }
            listed => self.explained(listed).await,
        }
    }

    async fn list_tools(&self) -> Result<Vec<Definition>, McpError> {
        let (mut tools, mut cursor, mut bytes) = (Vec::new(), None, 0);
        for _ in 0..MOST_PAGES {
            let page = self.service.list_tools(Some(PaginatedRequestParams::default().with_cursor(cursor))).await?;
            cursor = page.next_cursor;
            // The last page is held to the limit of any message.
            bytes += cursor.as_ref().and_then(|_| serde_json::to_vec(&page.tools).ok()).map_or(0, |it| it.len());
            tools.extend(page.tools);
            match cursor {
                None => return Ok(tools),
                Some(_) if bytes > LARGEST_LIST => return Err(McpError::TooLarge("its list of tools")),
                Some(_) => {}
            }
        }
        Err(McpError::Malformed(format!("its list of tools has more than {MOST_PAGES} pages")))
    }

    /// Dropping the future tells the server to cancel the call, as running out of time does.
    pub async fn call(
        &self,
        tool: &str,
        arguments: JsonObject,
        on_progress: Option<OnProgress<'_>>,
    ) -> Result<Answer, Failure> {
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let patiently = async {
            let mut reports = self.service.service().reports.subscribe();
            let mut answer = pin!(async {
                match on_progress {
                    Some(on_progress) => Box::pin(progress::call(&self.service, request, on_progress)).await,
                    None => self.service.call_tool(request).await,
                }
            });
            loop {
                tokio::select! {
                    answer = &mut answer => break Ok(answer?),
                    _ = reports.recv() => {}
                    () = sleep(LONGEST_SILENCE) => break Err(McpError::Silent),
                }
            }
        };
        let answer = timeout(LONGEST_CALL, patiently).await.unwrap_or(Err(McpError::Endless));
        let notes = self.local.iter().flat_map(|local| local.process.check_folder()).collect::<Vec<_>>();
        let mut result = self.explained(answer).await;
        match &mut result {
            Ok(answer) => answer.content.extend(notes.into_iter().map(ContentBlock::text)),
            Err(failure) => failure.error_output.extend(notes.iter().flat_map(|note| ["\n", note])),
        }
        result
    }

    pub async fn close(mut self) {
        let _ = self.service.close_with_timeout(LONGEST_GOODBYE).await;
        if let Some(local) = self.local {
            local.end().await;
        }
    }

    async fn explained<T>(&self, result: Result<T, McpError>) -> Result<T, Failure> {
        match (result, &self.local) {
            (Err(error @ (McpError::Ended | McpError::Silent)), Some(local)) => Err(local.explain(error).await),
            (result, _) => Ok(result?),
        }
    }
}

/// For steps that report no progress.
pub(super) async fn promptly<T>(step: impl Future<Output = Result<T, impl Into<McpError>>>) -> Result<T, McpError> {
    timeout(LONGEST_SILENCE, step).await.map_err(|_| McpError::Silent)?.map_err(Into::into)
}
