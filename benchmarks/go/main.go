// Command go times the in-process work of the benchmarks on one Go peer, and prints a line for each piece:
// its name, a tab, and its nanoseconds. The names and the work are those of ../src/in_process.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"runtime"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const shardSize = 10

var (
	count      = flag.Int("count", 1000, "how many Pods are written, and then listed")
	population = flag.Int("population", 10000, "how many Pods a selector chooses from")
	rounds     = flag.Int("rounds", 20, "how often the slow pieces of work are repeated")
	template   corev1.Pod
)

func main() {
	flag.Parse()
	check(json.NewDecoder(os.Stdin).Decode(&template))
	switch peer := flag.Arg(0); peer {
	case "client-go":
		timeFake(newClientset)
	case "controller-runtime":
		timeFake(newRuntimeClient)
	case "listers":
		timeListers()
	case "envtest":
		timeEnvtest()
	default:
		log.Fatalf("there is no peer %q", peer)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expectLength(got, want int) {
	if got != want {
		log.Fatalf("got %d Pods, want %d", got, want)
	}
}

func report(name string, times int, work func(number int)) {
	runtime.GC()
	started := time.Now()
	for number := range times {
		work(number)
	}
	fmt.Printf("%s\t%d\n", name, time.Since(started).Nanoseconds()/int64(times))
}

func numberedPods(count int) []*corev1.Pod {
	pods := make([]*corev1.Pod, count)
	for number := range pods {
		pods[number] = template.DeepCopy()
		pods[number].Name = fmt.Sprintf("object-%07d", number)
		pods[number].Spec.Containers[0].Env[0].Value = pods[number].Name
		pods[number].Labels["shard"] = strconv.Itoa(number / shardSize)
	}
	return pods
}

func shard(number int) string {
	return strconv.Itoa(number % (*population / shardSize))
}
