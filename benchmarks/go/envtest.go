package main

import (
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// timeEnvtest starts and stops whichever binaries KUBEBUILDER_ASSETS holds.
func timeEnvtest() {
	report("Environment.Start and Stop", *rounds, func(int) {
		environment := &envtest.Environment{}
		must(environment.Start())
		check(environment.Stop())
	})
}
