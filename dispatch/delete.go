package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Delete removes a job, and with it its pods. It reports whether there was one; a missing job is not an error.
func (c *Client) Delete(ctx context.Context, ref Ref) (found bool, err error) {
	if err := ref.check(); err != nil {
		return false, err
	}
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
