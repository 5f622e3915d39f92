//! Our faults in the terms of Web Fuzzing Commons.

use tapfuzz_search::{Fault, Finding, Proof};

/// A fault's code and id, and what it is in words. The codes from 900 are each tool's own.
#[rustfmt::skip]
pub(super) fn category(finding: &Finding) -> (u16, &'static str, &'static str) {
    match finding.fault {
        Fault::Status(500) => (100, "HTTP_STATUS_500", "The app answers with status 500"),
        Fault::Status(501) => (205, "SCHEMA_STATUS_NO_501_IF_IMPLEMENTED", "An operation is not implemented"),
        Fault::Status(_) => (121, "HTTP_OTHER_STATUS_5XX", "The app answers with a server error"),
        Fault::Hang => (312, "SECURITY_CALL_TIMEOUT", "The app does not answer in time"),
        Fault::StackTrace => (309, "SECURITY_LEAKED_STACK_TRACES", "A reply has a stack trace"),
        Fault::Schema => (200, "SCHEMA_INVALID_RESPONSE", "A reply breaks its schema"),
        Fault::Deletion => (113, "HTTP_NONWORKING_DELETE", "A resource survives its deletion"),
        Fault::Creation => (122, "HTTP_CREATED_RESOURCE_NOT_FOUND", "A new resource is missing"),
        Fault::FailedWrite => (114, "HTTP_SIDE_EFFECTS_FAILED_MODIFICATION", "A refused write changes data"),
        Fault::NoCredentials if finding.proof.as_ref().is_some_and(Proof::rests_on_schema) =>
            (311, "SECURITY_DECLARED_AUTH_NOT_ENFORCED", "An operation works without its schema's credentials"),
        Fault::NoCredentials if !finding.sent.is_safe() =>
            (308, "SECURITY_ANONYMOUS_MODIFICATIONS", "A write works with no credentials"),
        Fault::NoCredentials => (307, "SECURITY_IGNORE_ANONYMOUS", "A protected operation works with no credentials"),
        Fault::OtherUser => (306, "SECURITY_INCONSISTENT_WRITE_AUTHORIZATION", "A user gets at another's resource"),
        Fault::SqlInjection => (300, "SECURITY_SQL_INJECTION", "A request changes an SQL statement"),
        Fault::RequestForgery => (302, "SECURITY_SSRF", "A request picks the host that the app calls"),
        Fault::Internal => (900, "TAPFUZZ_INTERNAL_ERROR", "A reply reports an internal error"),
        Fault::Dropped => (901, "TAPFUZZ_DROPPED_CONNECTION", "An exception closes the connection"),
        Fault::Crash => (902, "TAPFUZZ_CRASH", "The app ends"),
        Fault::PathTraversal => (903, "TAPFUZZ_PATH_TRAVERSAL", "A request reaches a file outside its folder"),
    }
}
