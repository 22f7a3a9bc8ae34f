//! Configuration over HTTP: the same planner, applier and JSON as the command line's.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use osaurus_applier::{Applier, ApplyError, Consent, Goal, Planned, Refusal, Request};
use osaurus_planner::render;
use osaurus_schema::export::{self, reference};
use osaurus_schema::{Diagnostics, SourceMap};
use osaurus_store::Origin;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Shared;
use super::body::Body;
use super::error::ApiError;

/// On a plan, the revision that it was made at.
const REVISION: &str = "x-osaurus-revision";

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(super) struct Wanted {
    format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Format {
    Yaml,
    Json,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Change {
    /// The document, as YAML or JSON text. It may name no file.
    yaml: String,
    #[serde(default)]
    prune: bool,
    /// As `--yes`.
    #[serde(default)]
    confirm_high_risk: bool,
    /// As `--take-over`.
    #[serde(default)]
    take_over: bool,
    /// Applies only if the store is still at this revision, so that what was reviewed is what is written.
    revision: Option<u64>,
}

fn wants_json(query: Result<Query<Wanted>, QueryRejection>) -> Result<bool, ApiError> {
    Ok(query.map_err(|error| ApiError::invalid(error.body_text()))?.format == Some(Format::Json))
}

pub(super) async fn export(
    State(api): Shared,
    query: Result<Query<Wanted>, QueryRejection>,
) -> Result<Json<Value>, ApiError> {
    let (key, format) =
        if wants_json(query)? { ("json", export::Format::Json) } else { ("yaml", export::Format::Yaml) };
    api.aside(move |applier| {
        let text = export::state(&applier.observe()?.state, &export::Options::default()).tree.write(format);
        Ok(Json(json!({key: text.map_err(|error| ApiError::internal(error.to_string()))?})))
    })
    .await
}

pub(super) async fn schema(query: Result<Query<Wanted>, QueryRejection>) -> Result<Json<Value>, ApiError> {
    let is_json = wants_json(query)?;
    Ok(Json(if is_json { json!({"json_schema": export::json_schema()}) } else { json!({"schema": reference::yaml()}) }))
}

pub(super) async fn plan(State(api): Shared, Body(change): Body<Change>) -> Result<Response, ApiError> {
    api.aside(move |applier| {
        let (_, Planned { basis, plan }) = change.plan(applier)?;
        Ok(([(REVISION, basis.revision.to_string())], Json(render::json(&plan))).into_response())
    })
    .await
}

pub(super) async fn apply(State(api): Shared, Body(change): Body<Change>) -> Result<Response, ApiError> {
    api.aside(move |applier| {
        let (request, planned) = change.plan(applier)?;
        let current = planned.basis.revision;
        if let Some(planned) = change.revision.filter(|reviewed| *reviewed != current) {
            return Err(ApplyError::Stale { planned, current }.into());
        }
        let Change { confirm_high_risk: high_risk, take_over, revision, .. } = change;
        let consent = Consent { high_risk, take_over, reviewed: revision.is_some(), secrets: Vec::new() };
        let origin = || Origin { interface: "http".into(), ..Origin::new(applier.environment, "config apply") };
        match applier.commit(&request, planned, &consent, origin) {
            Ok(applied) => {
                let mut report = applied.report();
                report.notes.extend(applied.warnings);
                Ok(Json(report).into_response())
            }
            Err(error) => Ok((StatusCode::CONFLICT, Json(Refusal::of(&error, current).ok_or(error)?)).into_response()),
        }
    })
    .await
}

impl Change {
    fn plan(&self, applier: Applier<'_>) -> Result<(Request, Planned), ApiError> {
        let (mut sources, mut diagnostics) = (SourceMap::default(), Diagnostics::default());
        let document = osaurus_sources::load_pasted(&self.yaml, &mut sources, &mut diagnostics);
        let document = document.ok_or_else(|| ApiError::invalid_document(diagnostics.lines(&sources)))?;
        let request = Request { goal: Goal::of(document, self.prune, self.take_over), policy: None };
        let mut planned =
            applier.plan(&request, &applier.observe()?, &mut diagnostics).map_err(|error| match error {
                ApplyError::Invalid(found) => ApiError::invalid_document(found.lines(&sources)),
                error => error.into(),
            })?;
        planned.plan.intent.notes.extend(diagnostics.lines(&sources));
        planned.plan.named_file().map_or(Ok((request, planned)), |issue| Err(ApiError::invalid_document(vec![issue])))
    }
}
