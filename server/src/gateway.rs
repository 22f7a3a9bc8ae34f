//! An MCP server on a pair of streams, whose tools are those of the declared servers.

use std::sync::Arc;

use osaurus_runtime::Runtime;
use osaurus_runtime::mcp::{OnProgress, Progress};
use osaurus_store::StoreError;
use rmcp::model::{
    CacheScope, CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::mpsc;

use crate::Offer;
use crate::relay::Relay;

/// A client that reads more slowly than a server reports misses what goes beyond this.
const MOST_WAITING_REPORTS: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error("the MCP client's handshake failed: {0}")]
pub struct HandshakeError(Box<ServerInitializeError>);

/// Serves until the client leaves.
pub async fn serve(
    runtime: &Runtime,
    offer: Offer,
    streams: (impl AsyncRead + Send + Unpin + 'static, impl AsyncWrite + Send + Unpin + 'static),
) -> Result<(), HandshakeError> {
    let (relay, jobs) = Relay::to(runtime);
    let service = async {
        match (Gateway { relay: relay.clone(), offer: offer.into() }).serve(streams).await {
            Ok(service) => drop(service.waiting().await),
            Err(ServerInitializeError::ConnectionClosed(_)) => {}
            Err(error) => return Err(HandshakeError(Box::new(error))),
        }
        Ok(())
    };
    tokio::select! {
        ended = service => ended,
        () = jobs => Ok(()),
    }
}

struct Gateway {
    relay: Relay,
    offer: Arc<Offer>,
}

impl Gateway {
    /// A client that cancels drops the job, which cancels the server's call in turn.
    async fn ask<T: Send + 'static>(
        &self,
        context: &RequestContext<RoleServer>,
        job: impl AsyncFnOnce(&Runtime, &Offer) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, ErrorData> {
        let offer = Arc::clone(&self.offer);
        let asked = self.relay.ask(async move |runtime: &Runtime| job(runtime, &offer).await);
        let answer = context.ct.run_until_cancelled(asked).await.flatten();
        let answer = answer.ok_or_else(|| ErrorData::internal_error("the request was cancelled", None))?;
        answer.map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}

impl ServerHandler for Gateway {
    fn get_info(&self) -> ServerConfig {
        let mut info =
            ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build());
        info.server_info = Implementation::new("osaurus", env!("CARGO_PKG_VERSION"));
        info
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = self.ask(&context, async |runtime: &Runtime, offer: &Offer| offer.list(runtime).await).await?;
        Ok(ListToolsResult::with_all_items(tools).with_ttl_ms(0).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let unknown = ErrorData::invalid_params(format!("no tool named {} is on offer", call.name), None);
        let (token, (sender, mut reports)) = (context.meta.get_progress_token(), mpsc::channel(MOST_WAITING_REPORTS));
        let job = async move |runtime: &Runtime, offer: &Offer| {
            let pass_on = token.map(|token| {
                move |mut report: Progress| {
                    (report.progress_token, report.meta) = (token.clone(), None);
                    let _ = sender.try_send(report);
                }
            });
            let on_progress = pass_on.as_ref().map(|pass_on| pass_on as OnProgress<'_>);
            offer.call(runtime, &call.name, call.arguments.unwrap_or_default(), on_progress).await
        };
        // The channel closes with the job, so no report comes after the result.
        let notify = async {
            while let Some(report) = reports.recv().await {
                let _ = context.peer.notify_progress(report).await;
            }
        };
        let (called, ()) = tokio::join!(self.ask(&context, job), notify);
        let called = called?.ok_or(unknown)?;
        if called.have_tools_changed {
            let _ = context.peer.notify_tool_list_changed().await;
        }
        Ok(called.answer.into())
    }
}
