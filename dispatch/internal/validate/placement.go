package validate

import (
	corev1 "k8s.io/api/core/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (c *Checker) affinity(at *field.Path, affinity corev1.Affinity) {
	if affinity.NodeAffinity != nil {
		c.nodeAffinity(at.Child("nodeAffinity"), affinity.NodeAffinity)
	}
	if affinity.PodAffinity != nil {
		c.podAffinity(at.Child("podAffinity"), *affinity.PodAffinity)
	}
	if affinity.PodAntiAffinity != nil {
		c.podAffinity(at.Child("podAntiAffinity"), corev1.PodAffinity(*affinity.PodAntiAffinity))
	}
}

func (c *Checker) nodeAffinity(at *field.Path, affinity *corev1.NodeAffinity) {
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		at := at.Child(requiredTerms)
		if len(required.NodeSelectorTerms) == 0 {
			c.Add(field.Required(at.Child("nodeSelectorTerms"), "give at least one term"))
		} else if _, err := nodeaffinity.NewNodeSelector(required); err != nil {
			c.Add(field.Invalid(at, field.OmitValueType{}, err.Error()))
		}
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		c.weight(at.Child(preferredTerms).Index(i), term.Weight)
	}
}

func (c *Checker) podAffinity(at *field.Path, affinity corev1.PodAffinity) {
	check := func(at *field.Path, term corev1.PodAffinityTerm) {
		c.required(at.Child("topologyKey"), term.TopologyKey)
		c.Optional(at.Child("topologyKey"), term.TopologyKey, validation.IsQualifiedName)
		c.addSorted(metavalidation.ValidateLabelSelector(term.LabelSelector, metavalidation.LabelSelectorValidationOptions{}, at.Child("labelSelector")))
	}
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		check(at.Child(requiredTerms).Index(i), term)
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := at.Child(preferredTerms).Index(i)
		c.weight(at, term.Weight)
		check(at.Child("podAffinityTerm"), term.PodAffinityTerm)
	}
}

func (c *Checker) weight(term *field.Path, weight int32) {
	for _, cause := range validation.IsInRange(int(weight), 1, 100) {
		c.Add(field.Invalid(term.Child("weight"), weight, cause))
	}
}

func (c *Checker) toleration(at *field.Path, toleration corev1.Toleration) {
	c.Optional(at.Child("key"), toleration.Key, validation.IsQualifiedName)
	c.Optional(at.Child("value"), toleration.Value, validation.IsValidLabelValue)
	OneOf(c, at.Child("operator"), toleration.Operator, corev1.TolerationOpEqual, corev1.TolerationOpExists)
	OneOf(c, at.Child("effect"), toleration.Effect, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	switch exists := toleration.Operator == corev1.TolerationOpExists; {
	case exists && toleration.Value != "":
		c.Add(field.Invalid(at.Child("value"), toleration.Value, "must be empty with the operator Exists"))
	case !exists && toleration.Key == "":
		c.Add(field.Required(at.Child("key"), "only the operator Exists matches every key"))
	}
	if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
		c.Add(field.Invalid(at.Child("effect"), toleration.Effect, "must be NoExecute with tolerationSeconds"))
	}
}
