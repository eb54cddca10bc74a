//! The rules of the baseline and the restricted Pod Security Standard.

use std::collections::BTreeSet;

use crate::{Value, go::quote, kinds::pod::CONTAINER_LISTS};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Level {
    Privileged,
    Baseline,
    Restricted,
}

impl Level {
    pub fn name(self) -> &'static str {
        ["privileged", "baseline", "restricted"][self as usize]
    }

    pub fn named(name: &str) -> Option<Level> {
        [Level::Privileged, Level::Baseline, Level::Restricted].into_iter().find(|level| level.name() == name)
    }
}

/// What a broken rule is called, and who breaks it how.
pub(super) type Violation = (&'static str, String);

type Rule = fn(&Pod<'_>) -> Option<Violation>;

/// In the order in which the real server reports them.
const BASELINE: [Rule; 12] = [
    app_armor,
    |pod| pod.unless_restricted_since(22, default_capabilities),
    host_namespaces,
    |pod| pod.unless_restricted_since(0, host_paths),
    host_ports,
    probe_hosts,
    privileged,
    proc_mount,
    se_linux,
    |pod| pod.unless_restricted_since(19, unconfined_seccomp),
    sysctls,
    host_process,
];

/// Each with the minor version that brought it, and whether Windows Pods are exempt from 1.25 on.
const RESTRICTED: [(Rule, u32, bool); 6] = [
    (escalation, 8, true),
    (dropped_capabilities, 22, true),
    (volume_types, 0, false),
    (non_root, 0, false),
    (root_user, 23, false),
    (required_seccomp, 19, true),
];

const DEFAULT_CAPABILITIES: &str =
    "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP SETUID SYS_CHROOT";
const SAFE_VOLUMES: &str = "configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret";
/// By the minor version from which they are allowed.
const SAFE_SYSCTLS: [(u32, &str); 5] = [
    (0, "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.ip_unprivileged_port_start"),
    (0, "net.ipv4.ping_group_range net.ipv4.tcp_syncookies"),
    (27, "net.ipv4.ip_local_reserved_ports"),
    (
        29,
        "net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes net.ipv4.tcp_keepalive_time",
    ),
    (32, "net.ipv4.tcp_rmem net.ipv4.tcp_wmem"),
];
const SE_LINUX_TYPES: [(u32, &str); 2] =
    [(0, "container_t container_init_t container_kvm_t"), (31, "container_engine_t")];
const HANDLERS: [&str; 5] =
    ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];

/// The rules that a Pod or a template breaks.
pub(super) fn check(pod: &Value, level: Level, minor: u32) -> Vec<Violation> {
    let pod = Pod { annotations: pod.at("metadata.annotations"), spec: pod.get("spec"), level, minor };
    let is_windows = minor >= 25 && pod.spec.at("os.name") == "windows";
    let baseline = BASELINE.into_iter().filter(|_| level >= Level::Baseline);
    let restricted = RESTRICTED.into_iter().filter(|(_, since, is_for_linux)| {
        level == Level::Restricted && minor >= *since && !(is_windows && *is_for_linux)
    });
    baseline.chain(restricted.map(|(rule, ..)| rule)).filter_map(|rule| rule(&pod)).collect()
}

struct Pod<'a> {
    annotations: &'a Value,
    spec: &'a Value,
    level: Level,
    minor: u32,
}

/// The parts of a Pod that break one rule, and the values by which they do.
#[derive(Default)]
struct Culprits<'a> {
    has_pod: bool,
    names: Vec<&'a str>,
    values: BTreeSet<String>,
}

impl<'a> Culprits<'a> {
    fn among(parts: impl Iterator<Item = &'a Value>, offences: impl Fn(&Value) -> Vec<String>) -> Culprits<'a> {
        let mut culprits = Culprits::default();
        for (part, found) in parts.map(|part| (part, offences(part))).filter(|(_, found)| !found.is_empty()) {
            culprits.names.push(part.get("name").str());
            culprits.values.extend(found);
        }
        culprits
    }

    fn any(self) -> Option<Culprits<'a>> {
        (self.has_pod || !self.names.is_empty()).then_some(self)
    }

    /// Such as `volumes "a", "b"`.
    fn named(&self, noun: &str) -> String {
        format!("{noun}{} {}", plural(self.names.len()), quoted(&self.names))
    }

    /// Such as `pod and container "app"`.
    fn who(&self) -> String {
        match (self.has_pod, self.names.is_empty()) {
            (true, true) => "pod".into(),
            (true, false) => format!("pod and {}", self.named("container")),
            (false, _) => self.named("container"),
        }
    }

    fn what(&self) -> String {
        quoted(&self.values)
    }

    /// Such as `uses hostPorts`.
    fn uses(&self, noun: &str) -> String {
        format!("{} {noun}{}", if self.names.len() == 1 { "uses" } else { "use" }, plural(self.values.len()))
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn quoted(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    texts.into_iter().map(|text| format!("\"{}\"", text.as_ref())).collect::<Vec<_>>().join(", ")
}

fn lists(words: &str, word: &str) -> bool {
    words.split(' ').any(|listed| listed == word)
}

/// The value as an offence, if it is one.
fn offence(value: &Value, is_wrong: impl Fn(&Value) -> bool) -> Vec<String> {
    Vec::from_iter(is_wrong(value).then(|| crate::go::print(value)))
}

fn is_unconfined(profile_type: &Value) -> bool {
    profile_type.is_set() && profile_type != "RuntimeDefault" && profile_type != "Localhost"
}

impl<'a> Pod<'a> {
    fn containers(&self, offences: impl Fn(&Value) -> Vec<String>) -> Culprits<'a> {
        Culprits::among(CONTAINER_LISTS.iter().flat_map(|list| self.spec.get(list).items()), offences)
    }

    /// The containers whose `securityContext` has a wrong value at this path.
    fn containers_with(&self, path: &str, is_wrong: impl Fn(&Value) -> bool) -> Culprits<'a> {
        self.containers(|container| offence(container.get("securityContext").at(path), &is_wrong))
    }

    /// The same, and the Pod itself.
    fn all_with(&self, path: &str, is_wrong: impl Fn(&Value) -> bool) -> Culprits<'a> {
        let own = offence(self.spec.get("securityContext").at(path), &is_wrong);
        let mut culprits = Culprits { has_pod: !own.is_empty(), ..self.containers_with(path, is_wrong) };
        culprits.values.extend(own);
        culprits
    }

    /// The containers that neither set this path nor inherit it from the Pod.
    fn lacking(&self, path: &str) -> Option<String> {
        let is_inherited = self.spec.get("securityContext").at(path).is_set();
        Some(format!("pod or {}", self.containers_with(path, |value| value.is_null() && !is_inherited).any()?.who()))
    }

    fn adding(&self, allowed: &str) -> Option<String> {
        let culprits = self.containers(|container| {
            let added = container.at("securityContext.capabilities.add").items().iter().map(Value::str);
            added.filter(|name| !lists(allowed, name)).map(String::from).collect()
        });
        let culprits = culprits.any()?;
        Some(format!("{} must not include {} in securityContext.capabilities.add", culprits.who(), culprits.what()))
    }

    fn allows(&self, by_version: &[(u32, &str)], name: &str) -> bool {
        by_version.iter().any(|(since, names)| self.minor >= *since && lists(names, name))
    }

    /// A baseline rule gives way to the restricted one on the same subject.
    fn unless_restricted_since(&self, minor: u32, rule: Rule) -> Option<Violation> {
        if self.level == Level::Restricted && self.minor >= minor { None } else { rule(self) }
    }
}

fn app_armor(pod: &Pod<'_>) -> Option<Violation> {
    let fields = pod.all_with("appArmorProfile.type", is_unconfined).any();
    let is_wrong = |(key, profile): &&(crate::Str, Value)| {
        key.starts_with("container.apparmor.security.beta.kubernetes.io/")
            && !matches!(profile.str(), "" | "runtime/default")
            && !profile.str().starts_with("localhost/")
    };
    let annotations = pod.annotations.map().iter().filter(is_wrong);
    let annotations: Vec<_> = annotations.map(|(key, profile)| format!("{key}={}", quote(profile.str()))).collect();
    let setters = fields.iter().map(Culprits::who);
    let setters = setters.chain((!annotations.is_empty()).then(|| format!("annotation{}", plural(annotations.len()))));
    let values: Vec<_> = fields.iter().flat_map(|fields| &fields.values).chain(&annotations).collect();
    let name = if values.len() == 1 { "forbidden AppArmor profile" } else { "forbidden AppArmor profiles" };
    let who = setters.reduce(|fields, annotations| format!("{fields} and {annotations}"))?;
    Some((name, format!("{who} must not set AppArmor profile type to {}", quoted(values))))
}

fn default_capabilities(pod: &Pod<'_>) -> Option<Violation> {
    Some(("non-default capabilities", pod.adding(DEFAULT_CAPABILITIES)?))
}

fn host_namespaces(pod: &Pod<'_>) -> Option<Violation> {
    let shared = ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|field| pod.spec.get(field).is_true());
    Some(("host namespaces", joined(shared.map(|field| format!("{field}=true")), ", ")?))
}

fn joined(texts: impl IntoIterator<Item = String>, glue: &str) -> Option<String> {
    texts.into_iter().reduce(|all, next| all + glue + &next)
}

fn host_paths(pod: &Pod<'_>) -> Option<Violation> {
    let volumes = pod.spec.get("volumes").items().iter();
    let culprits = Culprits::among(volumes, |volume| offence(volume.get("hostPath"), Value::is_set)).any()?;
    Some(("hostPath volumes", culprits.named("volume")))
}

fn host_ports(pod: &Pod<'_>) -> Option<Violation> {
    let of_port = |port: &Value| offence(port.get("hostPort"), |number| number.int() != 0);
    let culprits =
        pod.containers(|container| container.get("ports").items().iter().flat_map(of_port).collect()).any()?;
    Some(("hostPort", format!("{} {} {}", culprits.who(), culprits.uses("hostPort"), joined(culprits.values, ", ")?)))
}

fn probe_hosts(pod: &Pod<'_>) -> Option<Violation> {
    let culprits = pod.containers(|container| {
        let hosts =
            HANDLERS.iter().flat_map(|path| ["httpGet.host", "tcpSocket.host"].map(|host| container.at(path).at(host)));
        hosts.flat_map(|host| offence(host, |host| pod.minor >= 34 && !host.is_empty())).collect()
    });
    let mut culprits = culprits.any()?;
    culprits.names.sort_unstable();
    let name = "probe or lifecycle host";
    Some((name, format!("{} {} {}", culprits.who(), culprits.uses(name), culprits.what())))
}

fn privileged(pod: &Pod<'_>) -> Option<Violation> {
    let who = pod.containers_with("privileged", Value::is_true).any()?.who();
    Some(("privileged", format!("{who} must not set securityContext.privileged=true")))
}

fn proc_mount(pod: &Pod<'_>) -> Option<Violation> {
    let culprits = pod.containers_with("procMount", |mount| mount.is_set() && mount != "Default").any()?;
    Some(("procMount", format!("{} must not set securityContext.procMount to {}", culprits.who(), culprits.what())))
}

fn se_linux(pod: &Pod<'_>) -> Option<Violation> {
    let is_foreign = |name: &Value| !name.is_empty() && !pod.allows(&SE_LINUX_TYPES, name.str());
    let is_wrong = |options: &Value| {
        is_foreign(options.get("type")) || !options.get("user").is_empty() || !options.get("role").is_empty()
    };
    let who = pod.all_with("seLinuxOptions", is_wrong).any()?.who();
    let types = pod.all_with("seLinuxOptions.type", is_foreign).any();
    let types = types.map(|types| format!("type{} {}", plural(types.values.len()), types.what()));
    let set = ["user", "role"].map(|field| {
        pod.all_with(&format!("seLinuxOptions.{field}"), |name| !name.is_empty())
            .any()
            .map(|_| format!("{field} may not be set"))
    });
    let how = joined(types.into_iter().chain(set.into_iter().flatten()), "; ")?;
    Some(("seLinuxOptions", format!("{who} set forbidden securityContext.seLinuxOptions: {how}")))
}

fn unconfined_seccomp(pod: &Pod<'_>) -> Option<Violation> {
    let culprits = pod.all_with("seccompProfile.type", is_unconfined).any().filter(|_| pod.minor >= 19)?;
    let detail = format!("{} must not set securityContext.seccompProfile.type to {}", culprits.who(), culprits.what());
    Some(("seccompProfile", detail))
}

fn sysctls(pod: &Pod<'_>) -> Option<Violation> {
    let names = pod.spec.at("securityContext.sysctls").items().iter().map(|sysctl| sysctl.get("name").str());
    Some(("forbidden sysctls", joined(names.filter(|name| !pod.allows(&SAFE_SYSCTLS, name)).map(String::from), ", ")?))
}

fn host_process(pod: &Pod<'_>) -> Option<Violation> {
    let who = pod.all_with("windowsOptions.hostProcess", Value::is_true).any()?.who();
    Some(("hostProcess", format!("{who} must not set securityContext.windowsOptions.hostProcess=true")))
}

fn escalation(pod: &Pod<'_>) -> Option<Violation> {
    let who = pod.containers_with("allowPrivilegeEscalation", |allows| allows.as_bool() != Some(false)).any()?.who();
    Some((
        "allowPrivilegeEscalation != false",
        format!("{who} must set securityContext.allowPrivilegeEscalation=false"),
    ))
}

fn dropped_capabilities(pod: &Pod<'_>) -> Option<Violation> {
    let keeping = pod.containers_with("capabilities.drop", |dropped| !dropped.contains("ALL")).any();
    let keeping =
        keeping.map(|culprits| format!("{} must set securityContext.capabilities.drop=[\"ALL\"]", culprits.who()));
    Some(("unrestricted capabilities", joined(keeping.into_iter().chain(pod.adding("NET_BIND_SERVICE")), "; ")?))
}

fn volume_types(pod: &Pod<'_>) -> Option<Violation> {
    let culprits = Culprits::among(pod.spec.get("volumes").items().iter(), |volume| {
        volume.map().keys().filter(|key| *key != "name" && !lists(SAFE_VOLUMES, key)).map(ToString::to_string).collect()
    });
    let culprits = culprits.any()?;
    let detail =
        format!("{} {} {}", culprits.named("volume"), culprits.uses("restricted volume type"), culprits.what());
    Some(("restricted volume types", detail))
}

fn non_root(pod: &Pod<'_>) -> Option<Violation> {
    let detail = match pod.all_with("runAsNonRoot", |flag| flag.as_bool() == Some(false)).any() {
        Some(culprits) => format!("{} must not set securityContext.runAsNonRoot=false", culprits.who()),
        None => format!("{} must set securityContext.runAsNonRoot=true", pod.lacking("runAsNonRoot")?),
    };
    Some(("runAsNonRoot != true", detail))
}

fn root_user(pod: &Pod<'_>) -> Option<Violation> {
    let who = pod.all_with("runAsUser", |user| user.as_int() == Some(0)).any()?.who();
    Some(("runAsUser=0", format!("{who} must not set runAsUser=0")))
}

fn required_seccomp(pod: &Pod<'_>) -> Option<Violation> {
    unconfined_seccomp(pod).or_else(|| {
        let who = pod.lacking("seccompProfile")?;
        let detail =
            format!("{who} must set securityContext.seccompProfile.type to \"RuntimeDefault\" or \"Localhost\"");
        Some(("seccompProfile", detail))
    })
}
