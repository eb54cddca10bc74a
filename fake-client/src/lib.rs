//! A fake Kubernetes clientset, with shared informers and listers.
