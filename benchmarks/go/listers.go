package main

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"
)

func timeListers() {
	byShard := func(pod any) ([]string, error) { return []string{pod.(*corev1.Pod).Labels["shard"]}, nil }
	indexers := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc, "shard": byShard}
	indexer := cache.NewIndexer(cache.MetaNamespaceKeyFunc, indexers)
	pods := numberedPods(*count)
	for _, pod := range pods {
		check(indexer.Add(pod))
	}
	shards := make([]string, *count/shardSize)
	selectors := make([]labels.Selector, len(shards))
	for number := range shards {
		shards[number] = pods[number*shardSize].Labels["shard"]
		selectors[number] = labels.SelectorFromSet(labels.Set{"shard": shards[number]})
	}

	lister := listers.NewPodLister(indexer)
	report("get", *count*100, func(number int) { must(lister.Pods("default").Get(pods[number%*count].Name)) })
	report(fmt.Sprintf("list %d", *count), *count, func(int) {
		expectLength(len(must(lister.List(labels.Everything()))), *count)
	})
	report(fmt.Sprintf("list %d of %d by label", shardSize, *count), *count, func(number int) {
		expectLength(len(must(lister.List(selectors[number%len(shards)]))), shardSize)
	})
	report(fmt.Sprintf("list %d of %d by index", shardSize, *count), *count*100, func(number int) {
		expectLength(len(must(indexer.ByIndex("shard", shards[number%len(shards)]))), shardSize)
	})
}
