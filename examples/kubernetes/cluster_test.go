package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// A cluster is a real kube-apiserver and etcd on loopback, with the manifests applied.
type cluster struct {
	admin client.Client
	// asController has the token of the Deployment's ServiceAccount, and no other right.
	asController *rest.Config
	deployment   appsv1.Deployment
}

func missingTool(t *testing.T, advice string) {
	t.Helper()
	if os.Getenv("DNSBATCH_REQUIRE_TOOLS") != "" {
		t.Fatal(advice)
	}
	t.Skip(advice)
}

func findAsset(t *testing.T, name string) string {
	dir := os.Getenv("KUBEBUILDER_ASSETS")
	path, err := exec.LookPath(filepath.Join(dir, name))
	if dir == "" || err != nil {
		missingTool(t, name+" is missing: install conda-forge's kubernetes-server and etcd, and set KUBEBUILDER_ASSETS to their bin folder")
	}
	return path
}

// portsTaken counts up from a random start.
var portsTaken = rand.IntN(10_000)

// freeAddr stays below the ports that the kernel hands out, as any connection
// could take one of those before its server listens.
func freeAddr(t *testing.T) string {
	for range 100 {
		portsTaken++
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", 20_000+portsTaken)); err == nil {
			require.NoError(t, listener.Close())
			return listener.Addr().String()
		}
	}
	require.FailNow(t, "no free port")
	return ""
}

func port(addr string) string { return (&url.URL{Host: addr}).Port() }

func startCluster(t *testing.T) *cluster {
	ctrl.SetLogger(logr.Discard())
	etcd := &envtest.Etcd{Path: findAsset(t, "etcd"), URL: &url.URL{Scheme: "http", Host: freeAddr(t)}}
	peer := "http://" + freeAddr(t)
	etcd.Configure().Set("listen-peer-urls", peer).Set("initial-advertise-peer-urls", peer).Set("initial-cluster", "default="+peer)

	api := &envtest.APIServer{Path: findAsset(t, "kube-apiserver")}
	api.ListenAddr = envtest.ListenAddr{Address: "127.0.0.1", Port: port(freeAddr(t))}
	// The server would advertise the host's own address, and accepts a loopback
	// one only if it need not publish endpoints for itself.
	api.Configure().Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")

	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, output.Close()) })
	etcd.Err, api.Err = output, output

	env := &envtest.Environment{
		ControlPlane: envtest.ControlPlane{Etcd: etcd, APIServer: api},
		// Left nil, an environment variable could point the tests at a kubeconfig.
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: time.Minute,
	}
	adminConfig, err := env.Start()
	t.Cleanup(func() { require.NoError(t, env.Stop()) })
	if err != nil {
		// The error alone does not say why a server gave up.
		text, _ := os.ReadFile(output.Name())
		require.NoError(t, err, "the servers' last output:\n%s", text[max(0, len(text)-4000):])
	}

	c := &cluster{asController: rest.AnonymousClientConfig(adminConfig)}
	c.admin, err = client.New(adminConfig, client.Options{FieldValidation: metav1.FieldValidationStrict})
	require.NoError(t, err)
	c.apply(t, "manifests/rbac.yaml")
	c.apply(t, "manifests/deployment.yaml")
	require.NoError(t, c.admin.Get(t.Context(), client.ObjectKey{Namespace: "dnsbatch", Name: "dnsbatch"}, &c.deployment))

	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
		Namespace: c.deployment.Namespace, Name: c.deployment.Spec.Template.Spec.ServiceAccountName,
	}}
	var token authenticationv1.TokenRequest
	require.NoError(t, c.admin.SubResource("token").Create(t.Context(), account, &token))
	c.asController.BearerToken = token.Status.Token
	return c
}

func (c *cluster) apply(t *testing.T, path string) {
	file, err := os.Open(path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	documents := yaml.NewYAMLReader(bufio.NewReader(file))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(t, err)
		var object unstructured.Unstructured
		require.NoError(t, yaml.Unmarshal(document, &object))
		require.NoError(t, c.admin.Create(t.Context(), &object))
	}
}
