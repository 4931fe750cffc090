// Package podset describes a job as sets of like pods, which is all that scheduling needs to know of it.
package podset

import corev1 "k8s.io/api/core/v1"

// Gang is a job's pod sets, and how many of their pods must run together.
type Gang struct {
	MinAvailable int32 `json:"minAvailable"`
	Sets         []Set `json:"sets"`
}

// Set is a number of like pods.
type Set struct {
	Name     string `json:"name"`
	Replicas int32  `json:"replicas"`
	// Min is how many of this set the gang needs.
	Min int32 `json:"min,omitempty"`
	// Requests is one pod's demand, with limits standing in for missing requests.
	Requests     corev1.ResourceList  `json:"requests,omitempty"`
	NodeSelector map[string]string    `json:"nodeSelector,omitempty"`
	NodeAffinity *corev1.NodeAffinity `json:"nodeAffinity,omitempty"`
	Tolerations  []corev1.Toleration  `json:"tolerations,omitempty"`
}
