//! The stand-in for kube-apiserver: its flags as the options of a cluster.

use std::{
    fs,
    net::{IpAddr, Ipv4Addr, TcpListener},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Parser;
use kubefake_server::{
    Cluster, Options, Str, User, is_admission_plugin,
    serve::{Anonymous, Listener, Tls, certified},
};

use super::{Flags, flags::boolean};
use crate::{cluster::ClusterArguments, load};

/// The starts of the names of flags that change no answer here, and so deserve no warning.
const IMMATERIAL: [&str; 13] = [
    "advertise-address",
    "endpoint-reconciler-type",
    "etcd-",
    "insecure-bind-address",
    "log",
    "max-mutating-requests-inflight",
    "max-requests-inflight",
    "profiling",
    "service-account-key-file",
    "service-account-signing-key-file",
    "shutdown-",
    "storage-",
    "vmodule",
];

/// kubefake's own options, which only the environment can give here.
#[derive(Parser)]
#[command(mut_arg("controllers", |level| level.default_value("none")))]
struct Environment {
    #[command(flatten)]
    cluster: ClusterArguments,
}

pub fn start(mut flags: Flags) -> Result<Listener> {
    // First of all, since a health check that finds the port closed is repeated only after 100 ms.
    let host: IpAddr = flags.one("bind-address")?.unwrap_or(Ipv4Addr::LOCALHOST.into());
    let port: u16 = flags.one("secure-port")?.unwrap_or(6443);
    let socket = TcpListener::bind((host, port)).with_context(|| format!("cannot serve on port {port} of {host}"))?;
    let certificates = tls(&mut flags);

    let arguments = Environment::try_parse_from(["kube-apiserver"])?.cluster;
    let (mut options, mut ignored) = (arguments.options(), Vec::new());
    choose_apis(&mut flags, &mut options, &mut ignored)?;
    choose_plugins(&mut flags, &mut options, &mut ignored);
    options.enforces_rbac = enforces_rbac(&mut flags, &mut ignored);
    if let Some(range) = flags.one::<String>("service-cluster-ip-range")? {
        ensure!(range.split(',').all(is_cidr), "--service-cluster-ip-range={range}: expected such as 10.0.0.0/24");
        options.service_range = range.into();
    }
    if let Some(issuer) = flags.list("service-account-issuer").first() {
        options.token_issuer = issuer.into();
    }
    // The real server turns anonymous access off where it would be allowed everything.
    let is_open = flags.switch("anonymous-auth")?.unwrap_or(true) && options.enforces_rbac;
    let cluster = arguments.fill(arguments.with_options(options))?;
    if let Some(path) = flags.one::<PathBuf>("token-auth-file")? {
        accept_tokens(&cluster, str::from_utf8(&read(&path)?)?)?;
    }

    ignored.extend((flags.switch("allow-privileged")? == Some(false)).then(|| "--allow-privileged=false".into()));
    let matters = |name: &&str| *name != "v" && !IMMATERIAL.iter().any(|start| name.starts_with(start));
    ignored.extend(flags.unread().filter(matters).map(|name| format!("--{name}")));
    load::warn(&ignored.iter().map(|flag| format!("{flag} is ignored")).collect::<Vec<_>>());

    let anonymous = if is_open { Anonymous::Allowed } else { Anonymous::HealthOnly };
    Ok(Listener::start(socket, Some(certificates?), certified(cluster, anonymous, Some(load::posted))?)?)
}

fn is_cidr(text: &str) -> bool {
    match text.split_once('/').map(|(address, bits)| (address.parse(), bits.parse::<u8>())) {
        Some((Ok(address), Ok(bits))) => bits <= if IpAddr::is_ipv4(&address) { 32 } else { 128 },
        _ => false,
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn tls(flags: &mut Flags) -> Result<Tls> {
    let folder: Option<PathBuf> = flags.one("cert-dir")?;
    let mut file = |flag: &str, usual: &str| {
        let path = flags.one(flag)?.or_else(|| folder.as_ref().map(|folder| folder.join(usual)));
        read(&path.with_context(|| format!("--cert-dir or --{flag} is needed"))?)
    };
    let (chain, key) = (file("tls-cert-file", "apiserver.crt")?, file("tls-private-key-file", "apiserver.key")?);
    let client_authority = flags.one::<PathBuf>("client-ca-file")?.as_deref().map(read).transpose()?;
    Tls::from_pem(&chain, &key, client_authority.as_deref()).context("cannot use the certificates")
}

fn choose_apis(flags: &mut Flags, options: &mut Options, ignored: &mut Vec<String>) -> Result<()> {
    for setting in flags.list("runtime-config") {
        let (api, value) = setting.split_once('=').unwrap_or((&setting, "true"));
        if boolean("runtime-config", value)? {
            options.enabled_apis.push(api.into());
        } else {
            ignored.push(format!("--runtime-config={setting}"));
        }
    }
    Ok(())
}

fn choose_plugins(flags: &mut Flags, options: &mut Options, ignored: &mut Vec<String>) {
    options.disabled_admission_plugins.extend(flags.list("disable-admission-plugins").into_iter().map(Str::from));
    // On unless it is disabled, as on the real server, and not only where controllers make the default accounts.
    options.enabled_admission_plugins.push("ServiceAccount".into());
    for plugin in flags.list("enable-admission-plugins") {
        if is_admission_plugin(&plugin) {
            options.enabled_admission_plugins.push(plugin.into());
        } else {
            ignored.push(format!("--enable-admission-plugins={plugin}"));
        }
    }
}

/// Without any mode, the real server allows everything.
fn enforces_rbac(flags: &mut Flags, ignored: &mut Vec<String>) -> bool {
    let modes = flags.list("authorization-mode");
    let unknown = modes.iter().filter(|mode| !matches!(mode.as_str(), "RBAC" | "AlwaysAllow"));
    ignored.extend(unknown.map(|mode| format!("--authorization-mode={mode}")));
    !modes.is_empty() && !modes.iter().any(|mode| mode == "AlwaysAllow")
}

/// Each line is `token,user,uid`, and may end with a group or a quoted list of them.
fn accept_tokens(cluster: &Cluster, file: &str) -> Result<()> {
    for (number, line) in (1..).zip(file.lines()).filter(|(_, line)| !line.is_empty()) {
        let fields: Vec<&str> = line.split(',').map(|field| field.trim_matches('"')).collect();
        let [token, name, uid, groups @ ..] = &fields[..] else {
            bail!("line {number} of --token-auth-file needs a token, a user and a UID");
        };
        cluster.accept_token(token, User { uid: (*uid).into(), ..User::new(name, groups) });
    }
    Ok(())
}
