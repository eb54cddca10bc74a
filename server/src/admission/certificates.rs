//! Who may approve and sign for a signer, and what nobody may ask for.

use super::{Attempt, Operation, Plugin};
use crate::{
    Result, Value,
    access::{Access, decide},
    go::quote,
    validation::pem::{self, Subject},
};

pub(super) const APPROVAL: Plugin = Plugin { validate: check_approval, ..Plugin::named("CertificateApproval") };
pub(super) const SIGNING: Plugin = Plugin { validate: check_signing, ..Plugin::named("CertificateSigning") };
pub(super) const SUBJECTS: Plugin =
    Plugin { validate: check_subject, ..Plugin::named("CertificateSubjectRestriction") };

const REQUESTS: &str = "certificatesigningrequests.certificates.k8s.io";
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

fn check_approval(attempt: &Attempt<'_>, request: &Value) -> Result<()> {
    if attempt.is_through(REQUESTS, "approval") { require(attempt, request, "approve") } else { Ok(()) }
}

fn check_signing(attempt: &Attempt<'_>, request: &Value) -> Result<()> {
    let signs = attempt.is_through(REQUESTS, "status") && request.get("status") != attempt.old.get("status");
    if signs { require(attempt, request, "sign") } else { Ok(()) }
}

/// The right is to the signer by its name, or to all the signers of its domain.
fn require(attempt: &Attempt<'_>, request: &Value, verb: &str) -> Result<()> {
    let (call, signer) = (attempt.call, request.at("spec.signerName").str());
    let domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
    let access = Access { verb, group: "certificates.k8s.io", resource: "signers", ..Access::default() };
    if [signer, &domain]
        .iter()
        .any(|name| decide(call.cluster, &call.request.user, Access { name, ..access }).is_allowed)
    {
        return Ok(());
    }
    Err(attempt
        .forbid(request, format_args!("user not permitted to {verb} requests with signerName {}", quote(signer))))
}

fn check_subject(attempt: &Attempt<'_>, request: &Value) -> Result<()> {
    if !attempt.is(Operation::Create, REQUESTS) || request.at("spec.signerName") != CLIENT_SIGNER {
        return Ok(());
    }
    let blocks = pem::blocks(request.at("spec.request"));
    let subject = blocks.first().and_then(|block| Subject::of_request(&block.der)).unwrap_or_default();
    if subject.organizations.contains(&"system:masters") {
        let why = format!("use of {CLIENT_SIGNER} signer with system:masters group is not allowed");
        return Err(attempt.forbid(request, why));
    }
    Ok(())
}
