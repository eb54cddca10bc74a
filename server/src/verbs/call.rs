//! A request on its way through a verb.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use futures::future::BoxFuture;
use parking_lot::Mutex;

use super::options::WriteOptions;
use crate::{
    Answer, ApiError, Cluster, KubernetesVersion, Origin, Reply, Request, Result, Str, Value, clock,
    crd::conversion::Restated,
    kinds::Kind,
    ownership::Writer,
    resource::Subresource,
    schema::{Form, SchemaRef},
    store::Stored,
};

/// The real server stops sending warnings at this many characters.
const MAX_WARNING_TEXT: usize = 4096;

/// What verbs, rules and admission know of the request that they serve.
pub(crate) struct Call<'a> {
    pub cluster: &'a Cluster,
    pub request: &'a Request,
    pub kind: Arc<Kind>,
    pub options: WriteOptions,
    pub restated: Restated,
    notes: &'a Notes,
}

/// What a request gathers besides its result.
#[derive(Default)]
pub(super) struct Notes {
    warnings: Mutex<Vec<String>>,
    changed: AtomicBool,
}

impl Notes {
    pub fn into_answer(self, result: Result<Reply>) -> Answer {
        Answer { result, warnings: self.warnings.into_inner(), changed: self.changed.into_inner() }
    }
}

impl<'a> Call<'a> {
    pub(super) fn new(
        cluster: &'a Cluster,
        request: &'a Request,
        kind: Arc<Kind>,
        notes: &'a Notes,
    ) -> Result<Call<'a>> {
        let mut call =
            Call { cluster, request, kind, options: WriteOptions::default(), restated: Restated::default(), notes };
        if request.verb.is_write() {
            call.options = WriteOptions::read(&call)?;
        }
        Ok(call)
    }

    pub fn version(&self) -> KubernetesVersion {
        self.cluster.options().version
    }

    /// The present time as the API writes it.
    pub fn now(&self) -> Str {
        clock::format(self.cluster.now())
    }

    /// Adds a `Warning` header, unless there is one with this text.
    pub fn warn(&self, text: String) {
        let mut warnings = self.notes.warnings.lock();
        if !warnings.contains(&text) && warnings.iter().map(String::len).sum::<usize>() < MAX_WARNING_TEXT {
            warnings.push(text);
        }
    }

    pub(super) fn note_change(&self) {
        self.notes.changed.store(true, Ordering::Relaxed);
    }

    /// Makes another request as part of this one, as an eviction makes a delete. It meets no reactor.
    pub fn forward<'b>(&'b self, request: &'b Request) -> BoxFuture<'b, Result<Reply>> {
        Box::pin(super::dispatch(self.cluster, request, self.notes))
    }

    /// The same call about another object, which it then changes directly, as an eviction does a budget.
    pub(super) fn turned_to<'b>(&'b self, request: &'b Request) -> Result<Call<'b>> {
        let mut call = Call::new(self.cluster, request, super::resolve(self.cluster, request)?, self.notes)?;
        call.options.dry_run = self.options.dry_run;
        Ok(call)
    }

    /// Comes before every call to a webhook.
    pub async fn before_webhook(&self, webhook: &str) -> Result<()> {
        match self.request.origin {
            Origin::Client => Ok(()),
            // Waiting once moves a controller's work out of the locked loop and on to the runtime.
            Origin::Controller if tokio::runtime::Handle::try_current().is_ok() => {
                tokio::task::yield_now().await;
                Ok(())
            }
            _ => Err(ApiError::internal(format_args!(
                "kubefake would have to call the webhook {webhook:?}, which a synchronous call cannot wait for: use a client"
            ))),
        }
    }

    pub(super) fn subresource(&self) -> Option<&Subresource> {
        self.kind.subresource(&self.request.subresource)
    }

    /// The form of the request's body: the kind's own, or a subresource's such as `Scale`.
    pub fn form(&self) -> Arc<Form> {
        let Some(other) = self.subresource().filter(|subresource| subresource.kind != self.kind.kind) else {
            return self.kind.form.clone();
        };
        let mut form = Form::new(other.api_version.clone(), other.kind.clone(), other.schema.clone(), self.version());
        let defaults = super::actions::defaults_of(&other.name);
        form.defaults = Box::new(move |object, _| defaults(object));
        Arc::new(form)
    }

    /// The stored object that the request names.
    pub fn current(&self) -> Option<Arc<Stored>> {
        self.cluster.get(&self.kind.collection, &self.request.namespace, &self.request.name)
    }

    pub fn not_found(&self) -> ApiError {
        ApiError::not_found(self.kind.group_resource(), &self.request.name)
    }

    /// The paths that this write cannot change.
    pub(super) fn frozen(&self) -> &'static [&'static str] {
        match self.request.subresource.as_str() {
            "" => self.kind.frozen(),
            name => self.kind.part(name).map_or(&[], |part| part.frozen),
        }
    }

    /// Lends the description of this write that field ownership needs.
    pub(super) fn as_writer<T>(&self, form: &Form, track: impl FnOnce(&Writer<'_>) -> T) -> T {
        let has_versions = std::ptr::eq(form, &*self.kind.form);
        let convert = |object: &Value, api_version: &str| -> Option<(Value, SchemaRef)> {
            let registry = self.cluster.registry();
            let find = |api_version: &str| {
                let mut versions = registry.versions_of(&self.kind.collection);
                versions.find(|kind| kind.form.api_version == api_version).map(|kind| &**kind)
            };
            let target = find(api_version)?;
            if target.is_custom() {
                return Some((self.restated.get(object, target), target.form.schema.clone()));
            }
            let converted =
                super::views::convert_built_in(object.clone(), find(object.get("apiVersion").str()), target).ok()?;
            Some((converted, target.form.schema.clone()))
        };
        track(&Writer {
            manager: &self.options.field_manager,
            api_version: &form.api_version,
            subresource: &self.request.subresource,
            now: &self.now(),
            schema: &form.schema,
            ignored: self.kind.rules.unowned.filter(|_| self.request.subresource.is_empty()).unwrap_or(self.frozen()),
            convert: has_versions.then_some(&convert),
        })
    }
}
