//! A fake Kubernetes clientset, with shared informers and listers.

pub mod group;
pub mod informer;
