//! The editor at the other end.

use std::path::PathBuf;

use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde::Serialize;
use serde_json::{Value, json};

use super::convert::path_of;

const ERROR: u8 = 1;
const WARNING: u8 = 2;

pub struct Client {
    send: Box<dyn Fn(Message) + Send>,
    /// The folders that the editor has open.
    pub folders: Vec<PathBuf>,
    pub has_snippets: bool,
}

impl Client {
    /// `parameters` are those of `initialize`. Only what is used is read, so a quirk elsewhere in them does no harm.
    pub fn new(send: impl Fn(Message) + Send + 'static, parameters: &Value) -> Self {
        let can = |pointer| parameters["capabilities"].pointer(pointer) == Some(&Value::Bool(true));
        if can("/workspace/didChangeWatchedFiles/dynamicRegistration") {
            let registration = json!({
                "id": "files",
                "method": "workspace/didChangeWatchedFiles",
                "registerOptions": {"watchers": [{"globPattern": "**/*"}]},
            });
            let parameters = json!({"registrations": [registration]});
            send(Request::new(0.into(), "client/registerCapability".into(), parameters).into());
        }
        let listed = parameters["workspaceFolders"].as_array().into_iter().flatten().map(|folder| &folder["uri"]);
        Self {
            send: Box::new(send),
            folders: listed.chain([&parameters["rootUri"]]).filter_map(|uri| path_of(uri.as_str()?)).collect(),
            has_snippets: can("/textDocument/completion/completionItem/snippetSupport"),
        }
    }

    pub fn notify(&self, method: &str, parameters: impl Serialize) {
        (self.send)(Notification::new(method.into(), parameters).into());
    }

    pub fn answer(&self, id: RequestId, result: impl Serialize) {
        (self.send)(Response::new_ok(id, result).into());
    }

    pub fn refuse(&self, id: RequestId, code: ErrorCode, message: impl Into<String>) {
        (self.send)(Response::new_err(id, code as i32, message.into()).into());
    }

    pub fn show_error(&self, message: &str) {
        self.notify("window/showMessage", json!({"type": ERROR, "message": format!("acclint: {message}")}));
    }

    pub fn log(&self, message: &str) {
        (self.send)(log_message(message));
    }
}

pub fn log_message(message: &str) -> Message {
    Notification::new("window/logMessage".into(), json!({"type": WARNING, "message": message})).into()
}
