//! The Kubernetes version that a cluster presents.

use std::{fmt, str::FromStr};

/// A Kubernetes minor version that the catalog of built-in types covers.
///
/// It chooses which kinds and fields exist. Behaviour is always that of [`KubernetesVersion::REFERENCE`].
///
/// ```
/// let version: kubefake_server::KubernetesVersion = "v1.35.2".parse().unwrap();
/// assert_eq!(version.to_string(), "1.35");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubernetesVersion(u8);

/// A version that the catalog does not cover.
#[derive(Debug, thiserror::Error)]
#[error("kubefake serves Kubernetes {oldest} to {newest}, not {0:?}", oldest = KubernetesVersion::OLDEST, newest = KubernetesVersion::NEWEST)]
pub struct UnknownVersion(String);

impl KubernetesVersion {
    /// The oldest version.
    pub const OLDEST: KubernetesVersion = KubernetesVersion(33);
    /// The version whose real server our answers are checked against.
    pub const REFERENCE: KubernetesVersion = KubernetesVersion(34);
    /// The newest version.
    pub const NEWEST: KubernetesVersion = KubernetesVersion(37);

    /// Version 1.`minor`, if it is covered.
    pub fn from_minor(minor: u8) -> Option<KubernetesVersion> {
        (Self::OLDEST.0..=Self::NEWEST.0).contains(&minor).then_some(KubernetesVersion(minor))
    }

    /// The 34 of 1.34.
    pub const fn minor(self) -> u8 {
        self.0
    }
}

impl Default for KubernetesVersion {
    fn default() -> KubernetesVersion {
        KubernetesVersion::REFERENCE
    }
}

impl FromStr for KubernetesVersion {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<KubernetesVersion, UnknownVersion> {
        let after_major = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = after_major.and_then(|rest| rest.split('.').next()?.parse().ok());
        minor.and_then(KubernetesVersion::from_minor).ok_or_else(|| UnknownVersion(text.into()))
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "1.{}", self.0)
    }
}
