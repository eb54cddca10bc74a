//! The clusters of one server. A request's token chooses among them, so every client works with each as it is.

use std::{collections::BTreeMap, sync::Arc};

use http::HeaderMap;
use parking_lot::{Mutex, RwLock};
use smol_str::format_smolstr;

use super::{Token, bearer_token, control::Controls};
use crate::{ApiError, Caller, Cluster, Qualified, Result, Snapshot, Str, User, validation::names};

/// The name of the cluster that a server starts with.
const FIRST: &str = "default";

const MAX_CLUSTERS: usize = 10_000;

/// The bytes of each cluster's action log. A server lives long and holds many, so it is less than in process.
const LOG_CAPACITY: usize = 8 << 20;

const CLUSTERS: Qualified<'static> = Qualified { group: "", name: "clusters" };

pub(super) struct Clusters {
    pub first: Arc<Hosted>,
    others: RwLock<Others>,
}

#[derive(Default)]
struct Others {
    by_name: BTreeMap<Str, Arc<Hosted>>,
    names_generated: u64,
}

/// A cluster, and what the server keeps for it.
pub(super) struct Hosted {
    pub name: Str,
    pub cluster: Cluster,
    /// The administrator's. Without one, whoever sends no token is the administrator.
    pub token: Option<Token>,
    /// What it held when it was made.
    pub start: Snapshot,
    pub controls: Mutex<Controls>,
}

impl Hosted {
    fn new(name: Str, cluster: Cluster, token: Option<Token>) -> Arc<Hosted> {
        token.iter().for_each(|token| cluster.accept_token(token.as_str(), User::admin()));
        cluster.control().log().start_by_default(LOG_CAPACITY, cluster.now());
        Arc::new(Hosted { name, start: cluster.snapshot(), cluster, token, controls: Mutex::default() })
    }
}

impl Clusters {
    pub fn new(first: Cluster, token: Option<Token>) -> Clusters {
        Clusters { first: Hosted::new(FIRST.into(), first, token), others: RwLock::default() }
    }

    pub fn identify(&self, headers: &HeaderMap) -> Result<Caller> {
        let (cluster, user) = match (self.administered(headers), bearer_token(headers)) {
            (Some(hosted), _) => (hosted.cluster.clone(), User::admin()),
            (None, None) => (self.first.cluster.clone(), User::anonymous()),
            (None, Some(token)) => self.issuer(token).ok_or_else(ApiError::unauthorized)?,
        };
        Ok(Caller { cluster, user, client: Str::default() })
    }

    /// The cluster that issued a service account's token, which no other accepts, and the account.
    fn issuer(&self, token: &str) -> Option<(Cluster, User)> {
        let accepts =
            |hosted: &Arc<Hosted>| hosted.cluster.authenticate(token).map(|user| (hosted.cluster.clone(), user));
        accepts(&self.first).or_else(|| self.others.read().by_name.values().find_map(accepts))
    }

    /// The cluster whose administrator sent these headers.
    pub fn administered(&self, headers: &HeaderMap) -> Option<Arc<Hosted>> {
        let Some(presented) = bearer_token(headers) else {
            return self.first.token.is_none().then(|| self.first.clone());
        };
        let opens = |hosted: &&Arc<Hosted>| hosted.token.as_ref().is_some_and(|token| token.matches(presented));
        Some(&self.first).filter(opens).cloned().or_else(|| {
            let (name, _) = presented.split_once('.')?;
            self.others.read().by_name.get(name).filter(opens).cloned()
        })
    }

    pub fn get(&self, name: &str) -> Result<Arc<Hosted>> {
        let found =
            if name == FIRST { Some(self.first.clone()) } else { self.others.read().by_name.get(name).cloned() };
        found.ok_or_else(|| ApiError::not_found(CLUSTERS, name))
    }

    pub fn names(&self) -> Vec<Str> {
        [&self.first.name].into_iter().chain(self.others.read().by_name.keys()).cloned().collect()
    }

    /// Hosts one more cluster. Its token starts with its name, which is how it is found again.
    pub fn add(&self, name: Option<Str>, cluster: Cluster) -> Result<Arc<Hosted>> {
        if self.first.token.is_none() {
            let why = "many clusters need TLS: a token chooses the cluster, and clients send none over plain HTTP";
            return Err(ApiError::bad_request(why));
        }
        let secret = Token::random().map_err(ApiError::internal)?;
        let mut others = self.others.write();
        let name = name.unwrap_or_else(|| others.unused_name());
        if let Some(fault) = names::dns_label(&name).first() {
            return Err(ApiError::bad_request(format_args!("a cluster cannot be named {name:?}: {fault}")));
        }
        if name == FIRST || others.by_name.contains_key(&name) {
            return Err(ApiError::already_exists(CLUSTERS, &name));
        }
        if others.by_name.len() == MAX_CLUSTERS {
            return Err(ApiError::forbidden(CLUSTERS, &name, format_args!("a server holds at most {MAX_CLUSTERS}")));
        }
        let token = format!("{name}.{}", secret.as_str()).parse().map_err(ApiError::internal)?;
        let hosted = Hosted::new(name.clone(), cluster, Some(token));
        others.by_name.insert(name, hosted.clone());
        Ok(hosted)
    }

    pub fn remove(&self, name: &str) -> Result<Arc<Hosted>> {
        if name == FIRST {
            return Err(ApiError::forbidden(CLUSTERS, name, "the first cluster lasts as long as the server"));
        }
        self.others.write().by_name.remove(name).ok_or_else(|| ApiError::not_found(CLUSTERS, name))
    }
}

impl Others {
    fn unused_name(&mut self) -> Str {
        loop {
            self.names_generated += 1;
            let name = format_smolstr!("cluster-{}", self.names_generated);
            if !self.by_name.contains_key(&name) {
                return name;
            }
        }
    }
}
