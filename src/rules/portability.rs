//! Words a finding that the project's compiler makes harmless.

use crate::analysis::Target;
use crate::diagnostic::{Finding, Severity};
use crate::policy::portability::Extension;

impl Finding {
    /// Makes it a note if the project's compiler has the extension.
    pub fn unless_accepted(&mut self, extension: Extension, target: &Target) -> &mut Self {
        if let Some(vendor) = extension.accepted_by(target) {
            self.severity = Severity::Note;
            self.warns_if_new = extension.is_guess();
            self.message += &format!("; {} accepts this, but it is not portable", vendor.name());
        }
        self
    }
}
