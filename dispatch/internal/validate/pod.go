package validate

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// PodTemplate checks the parts of a pod template that people write by hand. The API server's own rules, which are not
// published as a library, cover more. Its pods may mount the volumes named in provided without declaring them.
func (c *Checker) PodTemplate(at *field.Path, template *corev1.PodTemplateSpec, provided ...string) {
	c.labelsAndAnnotations(at.Child("metadata"), &template.ObjectMeta)
	spec, at := &template.Spec, at.Child("spec")

	volumes := map[string]bool{}
	for i := range spec.Volumes {
		c.volume(at.Child("volumes").Index(i), &spec.Volumes[i], volumes)
	}
	for _, name := range provided {
		volumes[name] = true
	}
	if len(spec.Containers) == 0 {
		c.Add(field.Required(at.Child("containers"), "a pod needs at least one container"))
	}
	names := map[string]bool{}
	for i := range spec.Containers {
		c.container(at.Child("containers").Index(i), &spec.Containers[i], names, volumes)
	}
	for i := range spec.InitContainers {
		c.container(at.Child("initContainers").Index(i), &spec.InitContainers[i], names, volumes)
	}

	OneOf(c, at.Child("restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyNever, corev1.RestartPolicyOnFailure, corev1.RestartPolicyAlways)
	OneOf(c, at.Child("dnsPolicy"), spec.DNSPolicy, corev1.DNSClusterFirst, corev1.DNSClusterFirstWithHostNet, corev1.DNSDefault, corev1.DNSNone)
	c.Optional(at.Child("serviceAccountName"), spec.ServiceAccountName, validation.IsDNS1123Subdomain)
	c.Optional(at.Child("priorityClassName"), spec.PriorityClassName, validation.IsDNS1123Subdomain)
	if deadline := spec.ActiveDeadlineSeconds; deadline != nil && *deadline < 1 {
		c.Add(field.Invalid(at.Child("activeDeadlineSeconds"), *deadline, "must be at least 1"))
	}
	c.addSorted(metavalidation.ValidateLabels(spec.NodeSelector, at.Child("nodeSelector")))
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		c.nodeAffinity(at.Child("affinity", "nodeAffinity"), spec.Affinity.NodeAffinity)
	}
	for i, toleration := range spec.Tolerations {
		c.toleration(at.Child("tolerations").Index(i), toleration)
	}
}

func (c *Checker) labelsAndAnnotations(at *field.Path, meta *metav1.ObjectMeta) {
	c.addSorted(metavalidation.ValidateLabels(meta.Labels, at.Child("labels")))
	c.addSorted(apivalidation.ValidateAnnotations(meta.Annotations, at.Child("annotations")))
}

func (c *Checker) volume(at *field.Path, volume *corev1.Volume, names map[string]bool) {
	c.uniqueLabel(at.Child("name"), volume.Name, names)
	if setPointers(volume.VolumeSource) > 1 {
		c.Add(field.Forbidden(at, "a volume has only one source; is a '-' missing before the next volume?"))
	}
	switch {
	case volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.ClaimName == "":
		c.Add(field.Required(at.Child("persistentVolumeClaim", "claimName"), ""))
	case volume.HostPath != nil && volume.HostPath.Path == "":
		c.Add(field.Required(at.Child("hostPath", "path"), ""))
	case volume.ConfigMap != nil && volume.ConfigMap.Name == "":
		c.Add(field.Required(at.Child("configMap", "name"), ""))
	case volume.Secret != nil && volume.Secret.SecretName == "":
		c.Add(field.Required(at.Child("secret", "secretName"), ""))
	}
}

// setPointers counts the members that are set in one of Kubernetes' unions, which are structs of pointers.
func setPointers[T corev1.VolumeSource | corev1.EnvVarSource](union T) (count int) {
	value := reflect.ValueOf(union)
	for i := range value.NumField() {
		if !value.Field(i).IsZero() {
			count++
		}
	}
	return count
}

func (c *Checker) container(at *field.Path, container *corev1.Container, names, volumes map[string]bool) {
	c.uniqueLabel(at.Child("name"), container.Name, names)
	if container.Image == "" {
		c.Add(field.Required(at.Child("image"), ""))
	}
	OneOf(c, at.Child("imagePullPolicy"), container.ImagePullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
	c.resources(at.Child("resources"), container.Resources)

	for i, variable := range container.Env {
		at := at.Child("env").Index(i)
		for _, cause := range validation.IsRelaxedEnvVarName(variable.Name) {
			c.Add(field.Invalid(at.Child("name"), variable.Name, cause))
		}
		if variable.ValueFrom != nil && (variable.Value != "" || setPointers(*variable.ValueFrom) != 1) {
			c.Add(field.Forbidden(at, "a variable needs either a value or one source under valueFrom"))
		}
	}
	portNames := map[string]bool{}
	for i, port := range container.Ports {
		at := at.Child("ports").Index(i)
		for _, cause := range validation.IsValidPortNum(int(port.ContainerPort)) {
			c.Add(field.Invalid(at.Child("containerPort"), port.ContainerPort, cause))
		}
		OneOf(c, at.Child("protocol"), port.Protocol, corev1.ProtocolTCP, corev1.ProtocolUDP, corev1.ProtocolSCTP)
		if port.Name != "" {
			c.unique(at.Child("name"), port.Name, portNames)
			c.Optional(at.Child("name"), port.Name, validation.IsValidPortName)
		}
	}
	paths := map[string]bool{}
	for i, mount := range container.VolumeMounts {
		at := at.Child("volumeMounts").Index(i)
		c.unique(at.Child("mountPath"), mount.MountPath, paths)
		if mount.Name == "" {
			c.Add(field.Required(at.Child("name"), ""))
		} else if !volumes[mount.Name] {
			c.Add(field.Invalid(at.Child("name"), mount.Name, "the pod has no volume of this name"))
		}
		if path.IsAbs(mount.SubPath) || slices.Contains(strings.Split(mount.SubPath, "/"), "..") {
			c.Add(field.Invalid(at.Child("subPath"), mount.SubPath, "must be a relative path without '..'"))
		}
	}
}

func (c *Checker) resources(at *field.Path, resources corev1.ResourceRequirements) {
	c.amounts(at.Child("limits"), resources.Limits)
	c.amounts(at.Child("requests"), resources.Requests)
	for _, name := range slices.Sorted(maps.Keys(resources.Requests)) {
		at, request := at.Child("requests").Key(string(name)), resources.Requests[name]
		limit, limited := resources.Limits[name]
		switch {
		case (extended(name) || hugePages(name)) && (!limited || request.Cmp(limit) != 0):
			c.Add(field.Invalid(at, request.String(), "this resource cannot be overcommitted; write the same amount under limits"))
		case limited && request.Cmp(limit) > 0:
			c.Add(field.Invalid(at, request.String(), "must be at most its limit, "+limit.String()))
		}
	}
}

func (c *Checker) amounts(at *field.Path, list corev1.ResourceList) {
	standard := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}
	for _, name := range slices.Sorted(maps.Keys(list)) {
		at, amount := at.Key(string(name)), list[name]
		c.Optional(at, string(name), validation.IsQualifiedName)
		if !strings.Contains(string(name), "/") && !hugePages(name) && !slices.Contains(standard, name) {
			c.Add(field.Invalid(at, name, "must be cpu, memory, ephemeral-storage, hugepages-SIZE, or a name with a domain such as nvidia.com/gpu"))
		}
		if amount.Sign() < 0 {
			c.Add(field.Invalid(at, amount.String(), "must not be negative"))
		} else if extended(name) && !whole(amount) {
			c.Add(field.Invalid(at, amount.String(), "must be a whole number"))
		}
	}
}

func extended(name corev1.ResourceName) bool {
	return strings.Contains(string(name), "/") && !strings.Contains(string(name), corev1.ResourceDefaultNamespacePrefix)
}

func hugePages(name corev1.ResourceName) bool {
	return strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
}

func whole(amount resource.Quantity) bool { return amount.MilliValue()%1000 == 0 }

func (c *Checker) nodeAffinity(at *field.Path, affinity *corev1.NodeAffinity) {
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		at := at.Child("requiredDuringSchedulingIgnoredDuringExecution")
		if len(required.NodeSelectorTerms) == 0 {
			c.Add(field.Required(at.Child("nodeSelectorTerms"), "give at least one term"))
		} else if _, err := nodeaffinity.NewNodeSelector(required); err != nil {
			c.Add(field.Invalid(at, field.OmitValueType{}, err.Error()))
		}
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		for _, cause := range validation.IsInRange(int(term.Weight), 1, 100) {
			c.Add(field.Invalid(at.Child("preferredDuringSchedulingIgnoredDuringExecution").Index(i).Child("weight"), term.Weight, cause))
		}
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
