// Package clients drives kubefake with client-go and controller-runtime.
// Run it with: kubefake run -- go test .
package clients

import (
	"encoding/json"
	"os"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, kubeconfig []byte) (*rest.Config, *kubernetes.Clientset) {
	t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	must(t, err)
	config.QPS = -1
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf
	return config, kubernetes.NewForConfigOrDie(config)
}

// control posts JSON to the control API, and returns the answer.
func control(t *testing.T, clientset *kubernetes.Clientset, path, body string) []byte {
	t.Helper()
	answer, err := clientset.RESTClient().Post().AbsPath("/kubefake/v1", path).Body([]byte(body)).DoRaw(t.Context())
	must(t, err)
	return answer
}

// newCluster makes a cluster that only this test sees.
func newCluster(t *testing.T) (*rest.Config, *kubernetes.Clientset) {
	t.Helper()
	t.Parallel()
	kubeconfig, err := os.ReadFile(os.Getenv("KUBECONFIG"))
	must(t, err)
	_, server := connect(t, kubeconfig)
	var cluster struct{ Kubeconfig string }
	must(t, json.Unmarshal(control(t, server, "clusters", "{}"), &cluster))
	return connect(t, []byte(cluster.Kubeconfig))
}
