package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/user"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // the providers that kubectl knows
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/gpuqueue/gpuqueue/dispatch/internal/kube"
	"github.com/gpuqueue/gpuqueue/dispatch/workload"
	"github.com/gpuqueue/gpuqueue/internal/backend"
)

// Client ships, submits and follows jobs on one cluster, real or simulated. It is safe for concurrent use. Errors from
// the API server are wrapped, so apierrors.IsForbidden and its like still recognise them.
type Client struct {
	cluster         backend.Cluster
	namespace, user string
}

// Config says which cluster to use. The zero value finds it as kubectl does: through $KUBECONFIG, then
// ~/.kube/config, then the pod's service account.
type Config struct {
	Kubeconfig, Context string
	// REST, if set, is used in place of a kubeconfig.
	REST *rest.Config
	// Namespace defaults to the context's or the pod's, and then to "default".
	Namespace string
	// User is recorded on jobs that name none. It defaults to the login name.
	User string
}

// NewClient returns a client for a real cluster. It makes no request.
func NewClient(config Config) (*Client, error) {
	if config.REST == nil {
		rules := clientcmd.NewDefaultClientConfigLoadingRules()
		rules.ExplicitPath = config.Kubeconfig
		loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: config.Context})
		var err error
		if config.REST, err = loader.ClientConfig(); err != nil {
			return nil, fmt.Errorf("find the cluster: %w", err)
		}
		if config.Namespace == "" {
			if config.Namespace, _, err = loader.Namespace(); err != nil {
				return nil, fmt.Errorf("find the namespace: %w", err)
			}
		}
	}
	if config.User == "" {
		if login, err := user.Current(); err == nil { // a container's user often has no name
			config.User = login.Username
		}
	}
	cluster, err := kube.New(config.REST)
	if err != nil {
		return nil, err
	}
	return &Client{cluster: cluster, namespace: cmp.Or(config.Namespace, metav1.NamespaceDefault), user: config.User}, nil
}

func init() {
	backend.NewClient = func(cluster backend.Cluster) any {
		return &Client{cluster: cluster, namespace: metav1.NamespaceDefault}
	}
}

// Ref names a job.
type Ref struct {
	// Kind may be empty, for the first of [workload.Kinds] that has a job of this name.
	Kind workload.Kind `json:"kind"`
	// Namespace defaults to the client's.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// UID, which Submit sets, tells the job from a later one of the same name.
	UID types.UID `json:"uid,omitempty"`
}

// String returns the namespace and the name.
func (r Ref) String() string {
	return strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
}

func refOf(w *workload.Workload) Ref {
	return Ref{Kind: w.Kind(), Namespace: w.Namespace(), Name: w.Name(), UID: w.Object().GetUID()}
}

// find reads the job that a Ref names.
func (c *Client) find(ctx context.Context, ref Ref) (*workload.Workload, error) {
	ref.Namespace = cmp.Or(ref.Namespace, c.namespace)
	if problems := validation.IsDNS1123Subdomain(ref.Name); len(problems) > 0 {
		return nil, backend.InputError{Err: fmt.Errorf("%q is not a job's name: %s", ref.Name, problems[0])}
	}
	var refused error
	for _, kind := range kindsOf(ref.Kind) {
		object, err := c.cluster.Get(ctx, kind.Resource(), ref.Namespace, ref.Name)
		switch {
		case apierrors.IsNotFound(err), err == nil && ref.UID != "" && object.GetUID() != ref.UID:
		case apierrors.IsForbidden(err):
			refused = cmp.Or(refused, err)
		case err != nil:
			return nil, fmt.Errorf("read job %s: %w", ref, err)
		default:
			return workload.New(object)
		}
	}
	if refused != nil {
		return nil, fmt.Errorf("read job %s: %w", ref, refused)
	}
	return nil, fmt.Errorf("job %s: %w", ref, ErrNotFound)
}

func kindsOf(kind workload.Kind) []workload.Kind {
	if kind == "" {
		return workload.Kinds()
	}
	return []workload.Kind{kind}
}

// Delete removes a job, and with it its pods. It reports whether there was one; a missing job is not an error.
func (c *Client) Delete(ctx context.Context, ref Ref) (found bool, err error) {
	if ref.Kind == "" {
		w, err := c.find(ctx, ref)
		if errors.Is(err, ErrNotFound) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		ref = refOf(w)
	}
	ref.Namespace = cmp.Or(ref.Namespace, c.namespace)
	err = c.cluster.Delete(ctx, ref.Kind.Resource(), ref.Namespace, ref.Name, ref.UID)
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("delete job %s: %w", ref, err)
	}
	return true, nil
}

// each visits the objects that match a query, as values of type T.
func each[T any](ctx context.Context, cluster backend.Cluster, query backend.Query, visit func(*T)) error {
	return cluster.List(ctx, query, func(object *backend.Object) error {
		value, err := typed[T](object)
		if err == nil {
			visit(value)
		}
		return err
	})
}

func typed[T any](object *backend.Object) (*T, error) {
	value := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, value); err != nil {
		return nil, fmt.Errorf("read %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return value, nil
}
