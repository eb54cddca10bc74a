package clients

import (
	"context"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestAManagerRetriesAPatchThatFails(t *testing.T) {
	config, clientset := newCluster(t)
	control(t, clientset, "reactors", `{"match": {"verbs": ["patch"], "resource": "configmaps"}, "times": 1, "do": {"fail": {"code": 500}}}`)

	ctrl.SetLogger(logr.Discard())
	manager, err := ctrl.NewManager(config, ctrl.Options{Metrics: metrics.Options{BindAddress: "0"}})
	must(t, err)
	heard := make(chan string, 8)
	paintBlue := func(ctx context.Context, seen *corev1.ConfigMap) (ctrl.Result, error) {
		if seen.Name != "settings" {
			return ctrl.Result{}, nil
		}
		heard <- "saw " + seen.Data["colour"]
		painted := seen.DeepCopy()
		painted.Data["colour"] = "blue"
		err := manager.GetClient().Patch(ctx, painted, client.MergeFrom(seen))
		if apierrors.IsInternalError(err) {
			heard <- "failed"
		}
		return ctrl.Result{}, err
	}
	reconciler := reconcile.AsReconciler(manager.GetClient(), objectReconciler(paintBlue))
	must(t, ctrl.NewControllerManagedBy(manager).For(&corev1.ConfigMap{}).Complete(reconciler))
	stopped := make(chan error)
	go func() { stopped <- manager.Start(t.Context()) }()
	t.Cleanup(func() { must(t, <-stopped) })

	must(t, manager.GetClient().Create(t.Context(), settings()))
	for _, want := range []string{"saw red", "failed", "saw red", "saw blue"} {
		expect(t, heard, want)
	}
}

type objectReconciler func(context.Context, *corev1.ConfigMap) (ctrl.Result, error)

func (reconcile objectReconciler) Reconcile(ctx context.Context, seen *corev1.ConfigMap) (ctrl.Result, error) {
	return reconcile(ctx, seen)
}
