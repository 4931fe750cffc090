package framework

import schedulingv1beta1 "volcano.sh/apis/pkg/apis/scheduling/v1beta1"

// RootQueue names the queue at the top of the tree, which is the parent of every queue that names none.
const RootQueue = "root"

// Queue is a Volcano Queue.
type Queue struct {
	Name string
	// Index is the queue's position in [Session.Queues].
	Index       int
	Created     Seconds
	Annotations map[string]string
	// Spec is as the operator wrote it. A resource in it that no node or pod has may be missing from
	// [Session.ResourceNames].
	Spec schedulingv1beta1.QueueSpec
	// Closed is true in every state but Open.
	Closed bool
}
