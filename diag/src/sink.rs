//! Collects diagnostics, and applies the `-W` flags, the pragmas and the error limit to them.

use crate::{Diagnostic, Policy, Report, Severity, SourceMap, Span, Treatment, Warning};

const DEFAULT_ERROR_LIMIT: usize = 20;

#[derive(Debug, Default)]
pub struct Sink {
    policy: Policy,
    /// The policy from each `#pragma GCC diagnostic` on, by reading order.
    pragmas: Vec<(Vec<u32>, Policy)>,
    pushed: Vec<Policy>,
    report: Report,
    errors: usize,
}

impl Sink {
    pub fn new(policy: Policy) -> Sink {
        Sink { policy, ..Sink::default() }
    }

    pub fn emit(&mut self, sources: &SourceMap, mut diagnostic: Diagnostic) {
        if self.is_full() {
            return;
        }
        if let Some(&warning) = diagnostic.warning.as_deref() {
            let Some(severity) = self.severity(sources, warning, diagnostic.span) else { return };
            diagnostic.severity = severity;
        }
        self.errors += usize::from(diagnostic.severity == Severity::Error);
        if self.is_full() && self.errors > 1 {
            diagnostic = diagnostic.help("too many errors, stopping now; -fmax-errors=0 shows them all");
        }
        self.report.push(sources, diagnostic);
    }

    fn severity(&self, sources: &SourceMap, warning: Warning, span: Span) -> Option<Severity> {
        let mut policy = &self.policy;
        if !self.pragmas.is_empty() {
            let order = sources.reading_order(span);
            let applied = self.pragmas.partition_point(|(from, _)| *from <= order);
            policy = self.pragmas[..applied].last().map_or(policy, |(_, policy)| policy);
        }
        policy.severity(warning).filter(|_| !sources.in_system_header(span) || policy.reports_system_headers())
    }

    /// Whether this warning can be reported anywhere. It lets a costly analysis be skipped.
    pub fn wants(&self, warning: Warning) -> bool {
        let policies = self.pragmas.iter().map(|(_, policy)| policy);
        policies.chain([&self.policy]).any(|policy| policy.severity(warning).is_some())
    }

    /// What the command line asks for, before any pragma.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    /// Whether the error limit has been reached, so that the reader should stop.
    pub fn is_full(&self) -> bool {
        let limit = self.policy.error_limit.unwrap_or(DEFAULT_ERROR_LIMIT);
        limit != 0 && self.errors >= limit
    }

    fn latest(&self) -> Policy {
        self.pragmas.last().map_or(&self.policy, |(_, policy)| policy).clone()
    }

    /// `#pragma GCC diagnostic push`. The preprocessor reports pragmas, in order.
    pub fn push_policy(&mut self) {
        self.pushed.push(self.latest());
    }

    pub fn pop_policy(&mut self, sources: &SourceMap, from: Span) {
        let policy = self.pushed.pop().unwrap_or_else(|| self.policy.clone());
        self.pragmas.push((sources.reading_order(from), policy));
    }

    pub fn treat(&mut self, sources: &SourceMap, from: Span, flag: &str, treatment: Treatment) {
        let mut policy = self.latest();
        policy.treat(flag, treatment);
        self.pragmas.push((sources.reading_order(from), policy));
    }

    pub fn finish(self) -> Report {
        self.report
    }
}
