package clients

import (
	"context"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

func settings() *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "settings"},
		Data:       map[string]string{"colour": "red"},
	}
}

func expect(t *testing.T, heard <-chan string, want string) {
	t.Helper()
	select {
	case got := <-heard:
		if got != want {
			t.Fatalf("heard %q, want %q", got, want)
		}
	case <-time.After(time.Minute):
		t.Fatalf("never heard %q", want)
	}
}

func TestAnInformerSeesACreateAndAPatch(t *testing.T) {
	_, clientset := newCluster(t)
	heard := make(chan string, 8)
	factory := informers.NewSharedInformerFactoryWithOptions(clientset, 0, informers.WithNamespace("default"))
	_, err := factory.Core().V1().ConfigMaps().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(added any) { heard <- "added " + added.(*corev1.ConfigMap).Data["colour"] },
		UpdateFunc: func(_, updated any) { heard <- "updated " + updated.(*corev1.ConfigMap).Data["colour"] },
	})
	must(t, err)
	factory.Start(t.Context().Done())
	factory.WaitForCacheSync(t.Context().Done())

	configMaps := clientset.CoreV1().ConfigMaps("default")
	_, err = configMaps.Create(t.Context(), settings(), metav1.CreateOptions{})
	must(t, err)
	expect(t, heard, "added red")
	patch := []byte(`{"data": {"colour": "blue"}}`)
	_, err = configMaps.Patch(t.Context(), "settings", types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	must(t, err)
	expect(t, heard, "updated blue")
}

func TestAnInjectedFaultFailsOneCreate(t *testing.T) {
	_, clientset := newCluster(t)
	control(t, clientset, "reactors", `{"match": {"verbs": ["create"], "resource": "configmaps"}, "times": 1, "do": {"fail": {"code": 503}}}`)

	configMaps := clientset.CoreV1().ConfigMaps("default")
	if _, err := configMaps.Create(t.Context(), settings(), metav1.CreateOptions{}); !apierrors.IsServiceUnavailable(err) {
		t.Fatalf("got %v, want the injected fault", err)
	}
	_, err := configMaps.Create(t.Context(), settings(), metav1.CreateOptions{})
	must(t, err)
}

// A renewal that is cancelled on its way can still land, and the release would then conflict with it.
type finishingLock struct{ resourcelock.Interface }

func (lock finishingLock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return lock.Interface.Update(context.WithoutCancel(ctx), record)
}

func TestTheLeadPassesOnWhenItIsReleased(t *testing.T) {
	_, clientset := newCluster(t)
	leaders := make(chan string, 2)
	stand := func(ctx context.Context, identity string) {
		leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
			Lock: finishingLock{&resourcelock.LeaseLock{
				LeaseMeta:  metav1.ObjectMeta{Namespace: "default", Name: "lead"},
				Client:     clientset.CoordinationV1(),
				LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
			}},
			LeaseDuration:   time.Hour,
			RenewDeadline:   time.Minute,
			RetryPeriod:     50 * time.Millisecond,
			ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{
				OnStartedLeading: func(context.Context) { leaders <- identity },
				OnStoppedLeading: func() {},
			},
		})
	}
	first, resign := context.WithCancel(t.Context())
	go stand(first, "first")
	expect(t, leaders, "first")
	go stand(t.Context(), "second")
	resign()
	expect(t, leaders, "second")
}
