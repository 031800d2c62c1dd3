use crate::analysis::ProgramFacts;
use crate::diagnostic::{Findings, Lane, Severity};
use crate::domain::FaultKind;
use crate::engine::Fault;
use crate::rules::repair;
use crate::rules::story::Story;

/// Reports a host address where a device one is needed, or the reverse.
pub fn check(fault: &Fault, facts: &ProgramFacts, findings: &mut Findings) {
    let name = fault.named();
    let (message, label, help) = match fault.kind {
        FaultKind::HostAddress => (
            format!("`{name}` must be a device address here, but is a host one"),
            "device code follows a host address",
            "make the call inside `host_data use_device`",
        ),
        FaultKind::MixedAddresses => (
            format!("`{name}` is passed by its host address, beside arrays that are passed by their device ones"),
            "not in `use_device`",
            "add it to the `use_device` clause",
        ),
        FaultKind::StridedAddress => (
            format!("a section of `{name}` that is not contiguous is passed under `host_data`"),
            "the host packs it, reading a device address",
            "pack it into a contiguous array in a kernel, and pass that",
        ),
        FaultKind::DeviceAddressOnHost => (
            format!("host code uses `{name}`, which is a device address here"),
            "the host follows a device address",
            "make the call outside `host_data`, or do this in a kernel with `deviceptr`",
        ),
        _ => return,
    };
    let wrapping =
        if fault.kind == FaultKind::HostAddress { repair::pass_device_address(fault, facts) } else { Vec::new() };
    Story::new(findings, Severity::Warning, fault, Lane::Host, message).calls().finish(label, help).fixes(wrapping);
}
