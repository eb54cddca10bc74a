// Package envtest is a suite as an operator would have it, which knows nothing of kubefake.
// Run it with: KUBEBUILDER_ASSETS=$(kubefake envtest DIR) go test ./envtest
package envtest

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, environment *envtest.Environment) client.Client {
	t.Helper()
	t.Parallel()
	config, err := environment.Start()
	must(t, err)
	t.Cleanup(func() { must(t, environment.Stop()) })
	return connect(t, config)
}

func connect(t *testing.T, config *rest.Config) client.Client {
	t.Helper()
	connection, err := client.New(config, client.Options{})
	must(t, err)
	return connection
}

func addUser(t *testing.T, environment *envtest.Environment, name string, groups ...string) *rest.Config {
	t.Helper()
	user, err := environment.AddUser(envtest.User{Name: name, Groups: groups}, nil)
	must(t, err)
	return user.Config()
}

func named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "default", Name: name}
}

// grant waits for the role to hold, so that the suite passes on the real binaries too.
func grant(t *testing.T, admin, member client.Client, group string, verbs ...string) {
	t.Helper()
	rule := rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: append(verbs, "list")}
	must(t, admin.Create(t.Context(), &rbacv1.Role{ObjectMeta: named(group), Rules: []rbacv1.PolicyRule{rule}}))
	must(t, admin.Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named(group),
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: group},
		Subjects:   []rbacv1.Subject{{Kind: "Group", Name: group}},
	}))
	list := func() error { return member.List(t.Context(), &corev1.ConfigMapList{}, client.InNamespace("default")) }
	must(t, retry.OnError(wait.Backoff{Steps: 50, Duration: retry.DefaultRetry.Duration}, apierrors.IsForbidden, list))
}

func expectRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want a refusal with %q", err, text)
	}
}

func paint(_ context.Context, request admission.Request) admission.Response {
	sent := string(request.Object.Raw)
	if strings.Contains(sent, `"plaid"`) {
		return admission.Denied("no patterns")
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, []byte(strings.Replace(sent, `"bare"`, `"blue"`, 1)))
}

func serveWebhook(t *testing.T, options envtest.WebhookInstallOptions) {
	t.Helper()
	folder := options.LocalServingCertDir
	certificate, err := tls.LoadX509KeyPair(filepath.Join(folder, "tls.crt"), filepath.Join(folder, "tls.key"))
	must(t, err)
	address := net.JoinHostPort(options.LocalServingHost, strconv.Itoa(options.LocalServingPort))
	listener, err := tls.Listen("tcp", address, &tls.Config{Certificates: []tls.Certificate{certificate}})
	must(t, err)
	routes := http.NewServeMux()
	routes.Handle("/paint", &admission.Webhook{Handler: admission.HandlerFunc(paint)})
	server := &http.Server{Handler: routes}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { must(t, server.Close()) })
}

func widget(colour string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1",
		"kind":       "Widget",
		"metadata":   map[string]any{"namespace": "default", "name": colour + "-one"},
		"colour":     colour,
	}}
}

func TestAWebhookChangesAndRefusesCustomObjects(t *testing.T) {
	environment := &envtest.Environment{CRDDirectoryPaths: []string{"manifests"}}
	environment.WebhookInstallOptions.Paths = []string{"manifests"}
	admin := start(t, environment)
	serveWebhook(t, environment.WebhookInstallOptions)

	bare := widget("bare")
	must(t, admin.Create(t.Context(), bare))
	if bare.Object["colour"] != "blue" {
		t.Errorf("the widget is %v, want blue", bare.Object["colour"])
	}
	expectRefusal(t, admin.Create(t.Context(), widget("plaid")), "denied the request: no patterns")
}

func TestAnAddedUserHasItsGroupsAndOnlyTheirRoles(t *testing.T) {
	environment := &envtest.Environment{}
	admin := start(t, environment)
	ada := connect(t, addUser(t, environment, "ada", "readers", "writers"))

	review := &authenticationv1.SelfSubjectReview{}
	must(t, ada.Create(t.Context(), review))
	user, groups := review.Status.UserInfo, []string{"readers", "system:authenticated", "writers"}
	if user.Username != "ada" || !slices.Equal(slices.Sorted(slices.Values(user.Groups)), groups) {
		t.Errorf("the user is %v", user)
	}

	settings := &corev1.ConfigMap{ObjectMeta: named("settings")}
	expectRefusal(t, ada.Create(t.Context(), settings), `User "ada" cannot create`)
	grant(t, admin, ada, "writers", "create")
	must(t, ada.Create(t.Context(), settings))
	expectRefusal(t, ada.Delete(t.Context(), settings), `User "ada" cannot delete`)
}

func TestACertificateOfAnotherAuthorityIsUnauthorized(t *testing.T) {
	environment := &envtest.Environment{}
	start(t, environment)
	other := &envtest.Environment{}
	foreign, err := other.Start()
	must(t, err)
	must(t, other.Stop())
	config := rest.CopyConfig(environment.Config)
	config.CertData, config.KeyData = foreign.CertData, foreign.KeyData
	if _, err := kubernetes.NewForConfigOrDie(config).ServerVersion(); !apierrors.IsUnauthorized(err) {
		t.Fatalf("got %v, want 401", err)
	}
}

func TestFlagsChooseThePluginsAndTheServiceRange(t *testing.T) {
	environment := &envtest.Environment{}
	environment.ControlPlane.GetAPIServer().Configure().
		Set("disable-admission-plugins", "Priority").
		Set("enable-admission-plugins", "OwnerReferencesPermissionEnforcement").
		Set("service-cluster-ip-range", "10.96.0.0/24").
		Set("goaway-chance", "0")
	admin := start(t, environment)

	pod := &corev1.Pod{ObjectMeta: named("app"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}}
	expectRefusal(t, admin.Create(t.Context(), pod), `serviceaccount "default" not found`)

	service := &corev1.Service{ObjectMeta: named("web"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	must(t, admin.Create(t.Context(), service))
	if !strings.HasPrefix(service.Spec.ClusterIP, "10.96.0.") {
		t.Errorf("the Service got %s", service.Spec.ClusterIP)
	}

	ada := connect(t, addUser(t, environment, "ada", "writers"))
	grant(t, admin, ada, "writers", "create", "update")
	owned := &corev1.ConfigMap{ObjectMeta: named("owned")}
	owned.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(service, corev1.SchemeGroupVersion.WithKind("Service"))}
	expectRefusal(t, ada.Create(t.Context(), owned), "you can't set finalizers on: , <nil>")
	owned.OwnerReferences[0].BlockOwnerDeletion = nil
	must(t, ada.Create(t.Context(), owned))
	owned.OwnerReferences = nil
	expectRefusal(t, ada.Update(t.Context(), owned), "a resource you can't delete: , <nil>")
}
