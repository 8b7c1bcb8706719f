//! The server for coding agents. Only this module knows the Model Context Protocol.

mod tools;

use std::process::ExitCode;
use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio_util::task::AbortOnDropHandle;

use tools::Project;

/// Of a reply. An agent pays for each.
const MOST_LINES: usize = 80;

#[derive(Deserialize)]
struct Description {
    instructions: String,
    tools: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    description: String,
    input: Map<String, Value>,
}

struct Server {
    project: Arc<Project>,
    description: Description,
}

/// Serves one client on standard input and output, for the project in the working folder.
pub async fn serve() -> Result<ExitCode, String> {
    let root =
        std::fs::canonicalize(".").map_err(|error| format!("the working folder cannot be read: {error}"))?;
    let description = serde_json::from_str(include_str!("tools.json")).expect("a test reads it");
    let server = Server { project: Project::new(root).into(), description };
    let running = server.serve((tokio::io::stdin(), tokio::io::stdout())).await;
    let running = running.map_err(|error| format!("no MCP client began a session: {error}"))?;
    running.waiting().await.map_err(|error| error.to_string())?;
    Ok(ExitCode::SUCCESS)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("disprove", env!("CARGO_PKG_VERSION")))
            .with_instructions(&self.description.instructions)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tool = |it: &Listed| {
            let harmless = ToolAnnotations::new().read_only(true).open_world(false);
            Tool::new(it.name.clone(), it.description.clone(), it.input.clone()).with_annotations(harmless)
        };
        Ok(ListToolsResult::with_all_items(self.description.tools.iter().map(tool).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (name, arguments) = (request.name, request.arguments.unwrap_or_default());
        let Some(tool) = self.description.tools.iter().find(|tool| tool.name == name) else {
            return Err(ErrorData::invalid_params(format!("disprove has no tool `{name}`"), None));
        };
        let stray = arguments.keys().find(|key| tool.input["properties"].get(key).is_none());
        let stray = stray.map(|key| format!("`{name}` takes no `{key}`"));
        let project = self.project.clone();
        // In a task of its own, a panic ends only this call. Dropping it kills its children.
        let call = async move {
            stray.map_or(Ok(()), Err)?;
            project.call(&name, arguments.into()).await
        };
        let reply = match context.ct.run_until_cancelled(AbortOnDropHandle::new(tokio::spawn(call))).await {
            Some(reply) => reply.unwrap_or_else(|_| Err("disprove crashed on this. Please report it".into())),
            None => Err("cancelled".into()),
        };
        Ok(CallToolResponse::Complete(match reply {
            Ok(text) => CallToolResult::success(vec![ContentBlock::text(shortened(&text))]),
            Err(text) => CallToolResult::error(vec![ContentBlock::text(shortened(&text))]),
        }))
    }
}

/// The last line stays, since it sums up.
fn shortened(text: &str) -> String {
    match &text.lines().collect::<Vec<_>>()[..] {
        [lines @ .., last] if lines.len() > MOST_LINES => {
            let left_out = lines.len() - MOST_LINES;
            format!(
                "{}\n({left_out} more lines. Name a file or a function)\n{last}",
                lines[..MOST_LINES].join("\n")
            )
        }
        _ => text.to_owned(),
    }
}
