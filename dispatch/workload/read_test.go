package workload

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		kind             Kind
		old, replacement string
		want             string
	}{
		{VolcanoJob, "replicas: 4", "replicas: four", "mistake jobs.yaml:18: spec.tasks[1].replicas: "},
		{VolcanoJob, "replicas: 4", "replicas: '4'", "mistake jobs.yaml:18: spec.tasks[1].replicas: "},
		{VolcanoJob, "replicas: 4", "replicas: 200000", "mistake jobs.yaml:5: spec: Forbidden: the job has 200001 pods"},
		{VolcanoJob, "gpu: 8", "gpu: 1e-999999999", "mistake jobs.yaml:25: "},
		{VolcanoJob, "zone: a", "zone: 1", "mistake jobs.yaml:15: "},
		{VolcanoJob, "zone: a", "zone: yes", "mistake jobs.yaml:15: "},
		{VolcanoJob, "v1alpha1", "v1", "mistake jobs.yaml:2: apiVersion: "},
		{VolcanoJob, "queue:", "queu:", `warning jobs.yaml:7: spec.queu: unknown field; did you mean "queue"?`},
		{VolcanoJob, "restartPolicy: Never", "hostIPC: yes", "warning jobs.yaml:12: spec.tasks[0].template.spec.restartPolicy: unset"},
		{VolcanoJob, "", "", "only under limits"},
		{MPIJob, "Launcher: {", "Launcher: {replicas: 2, ", "Launcher.replicas: Invalid value: 2"},
		{MPIJob, "Launcher:", "Master:", "Launcher: Required"},
		{MPIJob, "name: train\n", "name: 7b\n", "gives the host name"},
		{MPIJob, "queue-name: research", "queue-name: a_b", "mistake jobs.yaml:38: "},
		{MPIJob, "v2beta1", "v1", "warning jobs.yaml:34: apiVersion: "},
		{MPIJob, "Worker: {replicas: 4, ", "Worker: {", "Worker.replicas: Invalid value: 0"},
		{MPIJob, "Worker:", "worker:", `Unsupported value: "worker"`},
		{MPIJob, "future: 4", "runPolicy: {managedBy: kubeflow.org/training-operator}", "managedBy: Unsupported"},
		{MPIJob, "future: 4", "runPolicy: {activeDeadlineSeconds: -1}", "activeDeadlineSeconds: Invalid"},
		{MPIJob, "future: 4", "cleanPodPolicy: All", "under runPolicy"},
		{MPIJob, "future: 4", "launcherCreationPolicy: WaitForWorkersReady", "minAvailable to 4"},
		{PyTorchJob, "", "", "refuses a Master without replicas"},
		{PyTorchJob, "Worker: {replicas: 3", "Worker: {replicas: 0", "Worker.replicas: Invalid value: 0"},
		{PyTorchJob, "  Worker: {replicas: 3, template: *gpu}", "elasticPolicy: {}", "elasticPolicy needs workers"},
		{PyTorchJob, "pytorchReplicaSpecs:", "nprocPerNode: auto\n      elasticPolicy: {nProcPerNode: 8}\n      pytorchReplicaSpecs:", "give only that"},
		{PyTorchJob, "name: pytorch", "name: main", `must be named "pytorch"`},
		{PyTorchJob, "{minAvailable: 2", "{minAvailable: 5", "at most the number of replicas, 4"},
		{BatchJob, "restartPolicy: Never", "restartPolicy: Always", "needs Never or OnFailure"},
		{BatchJob, "completions: 3", "completionMode: Indexed", "completions: Required"},
		{BatchJob, "uid: u2", "annotations: {scheduling.volcano.sh/queue-name: a}", "move it there"},
	} {
		w := sample(t, c.kind, c.old, c.replacement)
		mistakes, warnings := w.Check()
		got := "mistake " + strings.Join(mistakes, "\nmistake ") + "\nwarning " + strings.Join(warnings, "\nwarning ")
		if !strings.Contains(got, c.want) || (len(mistakes) > 0) != (len(w.ValidateCreate()) > 0) {
			t.Errorf("%s with %s:\n%s\nwant %s", c.kind, c.replacement, got, c.want)
		}
	}
}

func TestASlipInTheKindIsNotPassedOver(t *testing.T) {
	for text, want := range map[string]string{
		"{apiVersion: batch.volcano.sh/v1alpha1, kind: job}": `did you mean "Job"?`,
		"{apiVersion: batch.volcano.io/v1alpha1, kind: Job}": "write batch.volcano.sh/v1alpha1 or batch/v1",
		"{apiVersion: batch/v1, kind: Ｊｏｂ}":                  `did you mean "Job"?`,
		"{apiVersion: kubeflow.org/v1, kind: PyTorchJob.}":   `did you mean "PyTorchJob"?`,
		"{apiVersion: kubeflow.org/v1, kind: TFJob}":         "<nil>",
		"{kind: MPIJob}":                                        "write kubeflow.org/v2beta1",
		"{apiVersion: batch/v1, kind: CronJob}":                 "<nil>",
		"{apiVersion: jobs.example.com/v1, kind: Job}":          "<nil>",
		"[just, a, list]\n---\ntext\n---\n{values: {image: a}}": "<nil>",
	} {
		if jobs, err := Read("f", strings.NewReader(text)); len(jobs) > 0 || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %d jobs, %v", text, len(jobs), err)
		}
	}
}

const template = `apiVersion: batch/v1
kind: Job
metadata:
  name: sweep-${{ run }}
spec:
  parallelism: ${{ run }}
  suspend: ${{ hold }}
  template:
    metadata:
      annotations:
        note: ${{ text }}
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          command: [sh, -c, "echo ${HOME} ${{ text | quote }}"]
          env:
            - name: RUN
              value: ${{run}}
          resources:
            limits:
              ${{ gpu }}: ${{ run }}
`

func fillTemplate(text string, changes map[string]string) ([]*Workload, error) {
	values := map[string]string{"run": "2", "hold": "true", "text": "a", "gpu": "amd.com/gpu"}
	for key, value := range changes {
		values[key] = value
	}
	return ReadTemplate("t.yaml", strings.NewReader(text), values)
}

func TestTemplate(t *testing.T) {
	jobs, err := fillTemplate(template, map[string]string{"text": "it's $(RUN)"})
	must(t, err)
	w := jobs[0]
	set := w.PodSets()[0]
	container := set.Template.Spec.Containers[0]
	gpus := container.Resources.Limits["amd.com/gpu"]
	got := []any{w.Name(), set.Count, w.Suspended(), container.Env[0].Value, gpus.Value(), container.Command[2], len(w.ValidateCreate())}
	if diff := cmp.Diff([]any{"sweep-2", int32(2), true, "2", int64(2), `echo ${HOME} 'it'\''s $$(RUN)'`, 0}, got); diff != "" {
		t.Error(diff)
	}
}

func TestTemplateMistakes(t *testing.T) {
	for _, c := range []struct {
		old, replacement string
		values           map[string]string
		want             string
	}{
		{"{{ hold }}", "{{ held }}", nil, `t.yaml:7: spec.suspend: no value for "held"`},
		{"| quote", "| upper", nil, "t.yaml:17: "},
		{"{{ hold }}", "{{ hold }", nil, "write a placeholder as"},
		{"", "", map[string]string{"txet": "a"}, `no job has a placeholder for the value "txet"`},
		{"limits:", "limits:\n              cpu: 1", map[string]string{"gpu": "cpu"}, "already set"},
		{"", "", map[string]string{"hold": "maybe"}, "t.yaml:7: spec.suspend: "},
		{"", "", map[string]string{"text": strings.Repeat("x", 40<<20)}, "limit"},
	} {
		jobs, err := fillTemplate(strings.Replace(template, c.old, c.replacement, 1), c.values)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(jobs[0].Check())
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("got %.300s\nwant %s", got, c.want)
		}
	}
}

func FuzzTemplateValue(f *testing.F) {
	for _, text := range []string{"", "null", "yes", "1e3", "a\nkind: Pod", `"} # x`, "${{ run }}", "*a", " a ", "\x00\x7f\u0085", "\n a\n"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		jobs, err := fillTemplate(template, map[string]string{"text": text})
		must(t, err)
		if got := jobs[0].PodSets()[0].Template.Annotations["note"]; got != text || len(jobs[0].ValidateCreate()) > 0 {
			t.Errorf("got %q, want %q; %v", got, text, jobs[0].ValidateCreate())
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add(samples(f))
	f.Add("{apiVersion: batch.volcano.sh/v1alpha1, kind: Job, metadata: null, spec: {tasks: [{template: null}]}}")
	f.Fuzz(func(t *testing.T, text string) {
		jobs, _ := Read("f", strings.NewReader(text))
		for _, w := range jobs {
			mistakes, _ := w.Check()
			view := describe(w)
			for _, change := range []func() error{w.Default, w.Suspend, w.Resume, func() error { return w.Annotate("ada") }} {
				if change() == nil && len(mistakes) == 0 && (describe(w) != view || len(w.ValidateCreate()) > 0) {
					t.Errorf("%q became %q: %v", view, describe(w), w.ValidateCreate())
				}
			}
		}
	})
}

func ExampleReadTemplate() {
	const manifest = `
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata:
  name: ${{ name }}
spec:
  pytorchReplicaSpecs:
    Worker:
      replicas: ${{ nodes }}
      template:
        spec:
          containers: [{name: main, image: trainer}]`
	jobs, err := ReadTemplate("job.yaml", strings.NewReader(manifest), map[string]string{"name": "sweep", "nodes": "4"})
	if err != nil {
		fmt.Println(err)
		return
	}
	mistakes, _ := jobs[0].Check()
	fmt.Println(jobs[0].Name(), "needs", jobs[0].MinAvailable(), "pods")
	fmt.Println(mistakes[0])
	// Output:
	// sweep needs 4 pods
	// job.yaml:12: spec.pytorchReplicaSpecs.Worker.template.spec.containers: Required value: one container must be named "pytorch"
}
