//! The macro that declares API groups.

/// Declares API groups, with a named accessor for each kind's client, informer and lister.
///
/// It makes a trait for [`kube::Client`], [`Informers`](crate::informer::Informers) and
/// [`Listers`](crate::informer::Listers), and a struct for each group. A namespaced kind names a parameter, and a
/// cluster-scoped one does not. The empty namespace means all of them.
///
/// ```
/// use k8s_openapi::api::core::v1::{Node, Pod};
/// use kubefake::informer::Informers;
///
/// kubefake::api_group! {
///     /// The groups that a scheduler reads.
///     pub trait Scheduling {
///         placement_v1: PlacementV1 {
///             pods(namespace): Pod,
///             nodes(): Node,
///         }
///     }
/// }
///
/// fn wire(client: kube::Client, informers: Informers) {
///     let api = client.placement_v1().pods("default"); // Api<Pod>
///     let informer = informers.placement_v1().pods(); // Informer<Pod>
///     let lister = informers.listers().placement_v1().nodes(); // Lister<Node>
/// }
/// ```
///
/// A declaration with the wrong scope does not compile.
///
/// ```compile_fail,E0277
/// # use k8s_openapi::api::core::v1::Pod;
/// kubefake::api_group! { trait Wrong { core: Core { pods(): Pod } } }
/// ```
///
/// `api_group! { impl PlacementV1 { .. } }` adds kinds to a group, for those that only some builds have.
#[macro_export]
macro_rules! api_group {
    (
        $(#[$attribute:meta])*
        $visibility:vis trait $groups:ident {
            $($(#[$group_attribute:meta])* $accessor:ident: $group:ident { $($kinds:tt)* })*
        }
    ) => {
        $(#[$attribute])*
        $visibility trait $groups: Clone {
            $(
                #[doc = concat!("The kinds of [`", stringify!($group), "`].")]
                fn $accessor(&self) -> $group<Self> {
                    $group(self.clone())
                }
            )*
        }

        impl $groups for $crate::group::private::Client {}
        impl $groups for $crate::informer::Informers {}
        impl $groups for $crate::informer::Listers {}

        $(
            #[doc = concat!("The clients, informers or listers of `", stringify!($accessor), "`.")]
            $(#[$group_attribute])*
            #[derive(Clone)]
            #[allow(dead_code, reason = "a group may have no kind in this build")]
            $visibility struct $group<Source>(Source);

            $crate::api_group! { impl $group { $($kinds)* } }
        )*
    };

    // `#[inline]` leaves an accessor uncompiled until it is called.
    (impl $group:ident { $($plural:ident($($namespace:ident)?): $kind:ty),* $(,)? }) => {
        $crate::api_group! { clients $group { $($plural($($namespace)?): $kind),* } }

        #[allow(dead_code, reason = "few programs use all three accessors of every kind")]
        impl $group<$crate::informer::Informers> {
            $(
                #[doc = concat!("The shared informer of `", stringify!($plural), "`.")]
                #[inline]
                pub fn $plural(&self) -> $crate::informer::Informer<$kind> {
                    self.0.of()
                }
            )*
        }

        #[allow(dead_code, reason = "few programs use all three accessors of every kind")]
        impl $group<$crate::informer::Listers> {
            $(
                #[doc = concat!("The lister of `", stringify!($plural), "`.")]
                #[inline]
                pub fn $plural(&self $(, $namespace: &str)?) -> $crate::api_group!(@lister $kind $(, $namespace)?) {
                    self.0.of::<$kind>()$(.namespace($namespace).into_owned())?
                }
            )*
        }
    };

    (clients $group:ident { $($plural:ident($($namespace:ident)?): $kind:ty),* $(,)? }) => {
        #[allow(dead_code, reason = "few programs use all three accessors of every kind")]
        impl $group<$crate::group::private::Client> {
            $(
                #[doc = concat!("The client of `", stringify!($plural), "`.")]
                #[inline]
                pub fn $plural(&self $(, $namespace: &str)?) -> $crate::group::private::Api<$kind> {
                    $crate::api_group!(@api self.0.clone() $(, $namespace)?)
                }
            )*
        }
    };

    (@api $client:expr) => { $crate::group::private::cluster_api($client) };
    (@api $client:expr, $namespace:ident) => { $crate::group::private::Api::all($client).constrain($namespace) };
    (@lister $kind:ty) => { $crate::informer::Lister<$kind> };
    (@lister $kind:ty, $namespace:ident) => { $crate::informer::NamespaceLister<'static, $kind> };
}
