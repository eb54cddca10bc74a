package main

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes/fake"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	runtimefake "sigs.k8s.io/controller-runtime/pkg/client/fake"
)

var ctx = context.Background()

// podStore is what is timed of each fake.
type podStore interface {
	create(pod *corev1.Pod) *corev1.Pod
	update(pod *corev1.Pod)
	patch(name string, patch []byte)
	apply(pod *applycorev1.PodApplyConfiguration)
	get(name string)
	list(selector labels.Set) int
}

func timeFake(newStore func(seeds ...runtime.Object) podStore) {
	pods := numberedPods(*count)
	start := func(int) { newStore().create(pods[0].DeepCopy()) }
	report("first fake of the process and its first write", 1, start)
	report("new fake and its first write", *rounds, start)

	applied := make([]*applycorev1.PodApplyConfiguration, *count)
	for number, pod := range numberedPods(*count) {
		pod.Annotations["applied"] = "yes"
		check(json.Unmarshal(must(json.Marshal(pod)), &applied[number]))
		applied[number].Status = nil
	}
	store := newStore()
	report("create", *count, func(number int) { pods[number] = store.create(pods[number]) })
	report("update", *count, func(number int) {
		pods[number].Annotations["updated"] = "yes"
		store.update(pods[number])
	})
	report("patch", *count, func(number int) {
		store.patch(pods[number].Name, fmt.Appendf(nil, `{"metadata":{"annotations":{"patched":"%d"}}}`, number))
	})
	report("apply", *count, func(number int) { store.apply(applied[number]) })
	report("get", *count, func(number int) { store.get(pods[number].Name) })
	report(fmt.Sprintf("list %d", *count), *rounds, func(int) { expectLength(store.list(nil), *count) })

	var seeds []runtime.Object
	for _, pod := range numberedPods(*population) {
		seeds = append(seeds, pod)
	}
	report(fmt.Sprintf("new fake seeded with %d", *population), 1, func(int) { store = newStore(seeds...) })
	listShard := func(number int) { expectLength(store.list(labels.Set{"shard": shard(number)}), shardSize) }
	report(fmt.Sprintf("list %d of %d by label, for the first time", shardSize, *population), 1, listShard)
	report(fmt.Sprintf("list %d of %d by label", shardSize, *population), *rounds, listShard)
}

type clientset struct{ pods typedcorev1.PodInterface }

func newClientset(seeds ...runtime.Object) podStore {
	return clientset{fake.NewClientset(seeds...).CoreV1().Pods("default")}
}

func (c clientset) create(pod *corev1.Pod) *corev1.Pod {
	return must(c.pods.Create(ctx, pod, metav1.CreateOptions{}))
}

func (c clientset) update(pod *corev1.Pod) {
	must(c.pods.Update(ctx, pod, metav1.UpdateOptions{}))
}

func (c clientset) patch(name string, patch []byte) {
	must(c.pods.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}))
}

func (c clientset) apply(pod *applycorev1.PodApplyConfiguration) {
	must(c.pods.Apply(ctx, pod, metav1.ApplyOptions{FieldManager: "applier", Force: true}))
}

func (c clientset) get(name string) {
	must(c.pods.Get(ctx, name, metav1.GetOptions{}))
}

func (c clientset) list(selector labels.Set) int {
	return len(must(c.pods.List(ctx, metav1.ListOptions{LabelSelector: selector.String()})).Items)
}

type runtimeClient struct{ client.Client }

func newRuntimeClient(seeds ...runtime.Object) podStore {
	return runtimeClient{runtimefake.NewClientBuilder().WithRuntimeObjects(seeds...).Build()}
}

func (c runtimeClient) create(pod *corev1.Pod) *corev1.Pod {
	check(c.Create(ctx, pod))
	return pod
}

func (c runtimeClient) update(pod *corev1.Pod) {
	check(c.Update(ctx, pod))
}

func (c runtimeClient) patch(name string, patch []byte) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}}
	check(c.Patch(ctx, pod, client.RawPatch(types.MergePatchType, patch)))
}

func (c runtimeClient) apply(pod *applycorev1.PodApplyConfiguration) {
	check(c.Apply(ctx, pod, client.FieldOwner("applier"), client.ForceOwnership))
}

func (c runtimeClient) get(name string) {
	check(c.Get(ctx, types.NamespacedName{Namespace: "default", Name: name}, &corev1.Pod{}))
}

func (c runtimeClient) list(selector labels.Set) int {
	var list corev1.PodList
	check(c.List(ctx, &list, client.InNamespace("default"), client.MatchingLabels(selector)))
	return len(list.Items)
}
