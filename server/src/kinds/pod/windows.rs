//! A Pod's operating system, and what only one of the two can have.

use super::each_container;
use crate::validation::{Field, names};

const LINUX_ONLY_IN_POD: &[&str] = &[
    "hostIPC",
    "hostPID",
    "hostUsers",
    "shareProcessNamespace",
    "securityContext.fsGroup",
    "securityContext.fsGroupChangePolicy",
    "securityContext.seLinuxChangePolicy",
    "securityContext.supplementalGroups",
    "securityContext.supplementalGroupsPolicy",
    "securityContext.sysctls",
];
const LINUX_ONLY_IN_CONTAINER: &[&str] =
    &["allowPrivilegeEscalation", "capabilities", "privileged", "procMount", "readOnlyRootFilesystem"];
const LINUX_ONLY_IN_EITHER: &[&str] =
    &["appArmorProfile", "runAsGroup", "runAsUser", "seLinuxOptions", "seccompProfile"];
const HOST_PROCESS: &str = "securityContext.windowsOptions.hostProcess";

pub(super) fn validate_pod(spec: Field<'_>) {
    host_processes(spec);
    let Some(os) = spec.given("os") else { return };
    let forbid = |paths, detail| {
        spec.at("securityContext").forbids(paths, detail);
        each_container(spec, |container| container.at("securityContext").forbids(paths, detail));
    };
    match os.get("name").str() {
        "linux" => forbid(&["windowsOptions"], "windows options cannot be set for a linux pod"),
        "windows" => {
            const DETAIL: &str = "cannot be set for a windows pod";
            forbid(LINUX_ONLY_IN_EITHER, DETAIL);
            forbid(LINUX_ONLY_IN_CONTAINER, DETAIL);
            spec.forbids(LINUX_ONLY_IN_POD, DETAIL);
        }
        "" => os.at("name").missing(""),
        _ => os.holding(os.get("name")).unsupported(&["linux", "windows"]),
    }
}

fn host_processes(spec: Field<'_>) {
    let of_pod = spec.value().at(HOST_PROCESS).as_bool();
    let (mut some_are, mut all_are) = (false, true);
    each_container(spec, |container| {
        let own = container.value().at(HOST_PROCESS).as_bool();
        if let Some(of_pod) = of_pod.filter(|of_pod| own == Some(!of_pod)) {
            let detail = format_args!("pod hostProcess value must be identical if both are specified, was {of_pod}");
            container.at(HOST_PROCESS).invalid(detail);
        }
        let is_one = own.or(of_pod) == Some(true);
        (some_are, all_are) = (some_are || is_one, all_are && is_one);
    });
    if some_are && !all_are {
        spec.invalid_as(
            "\"\"",
            "If pod contains any hostProcess containers then all containers must be HostProcess containers",
        );
    }
    if some_are && spec.get("hostNetwork").is_null() {
        spec.at("hostNetwork").invalid("hostNetwork must be true if pod contains any hostProcess containers");
    }
}

/// `WindowsSecurityContextOptions`.
pub(super) fn options(options: Field<'_>) {
    options.at("gmsaCredentialSpecName").may_be(names::dns_subdomain);
    options.with("gmsaCredentialSpec", |text| {
        text.invalid_if(text.is_empty(), "gmsaCredentialSpec cannot be an empty string");
        text.invalid_if(text.str().len() > 64 * 1024, "gmsaCredentialSpec size must be under 64 KiB");
    });
    options.with("runAsUserName", account);
}

/// `USER` or `DOMAIN\USER`.
fn account(account: Field<'_>) {
    let text = account.str();
    let (domain, user) = text.split_once('\\').unwrap_or(("", text));
    match text {
        "" => return account.invalid("runAsUserName cannot be an empty string"),
        _ if text.contains(char::is_control) => {
            return account.invalid("runAsUserName cannot contain control characters");
        }
        _ if user.contains('\\') => return account.invalid("runAsUserName cannot contain more than one backslash"),
        _ => {}
    }
    let is_net_bios = (1..=15).contains(&domain.chars().count())
        && !domain.starts_with('.')
        && !domain.contains([':', '/', '*', '?', '"', '<', '>', '|']);
    let is_dns = domain.split('.').all(|label| names::dns_label(&label.to_ascii_lowercase()).is_empty());
    let faults = [
        (domain.len() >= 256, "Domain length must be under 256 characters"),
        (user != text && !is_net_bios && !is_dns, "Domain doesn't match the NetBios nor the DNS format"),
        (user.is_empty(), "User cannot be empty"),
        (user.len() > 104, "User length must not be longer than 104 characters"),
        (!user.is_empty() && user.trim_matches(['.', ' ']).is_empty(), "User cannot contain only periods or spaces"),
        (
            user.contains(|letter| r#""/\:;|=,+*?<>@[]"#.contains(letter)),
            r#"User cannot contain the following characters: "/\:;|=,+*?<>@[]"#,
        ),
    ];
    for (is_wrong, fault) in faults {
        account.invalid_if(is_wrong, format_args!("runAsUserName's {fault}"));
    }
}
