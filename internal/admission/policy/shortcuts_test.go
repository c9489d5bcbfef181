package policy_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"bulkhead.dev/bulkhead/internal/admission/evaluate"
	"bulkhead.dev/bulkhead/internal/admission/grant"
	"bulkhead.dev/bulkhead/internal/admission/policy"
)

// fixShortCuts gives each short cut among some variables a fixed value, and reports whether there is any.
func fixShortCuts(variables *[]admissionv1.Variable, value func(name string) string) (found bool) {
	*variables = slices.Clone(*variables)
	for i, variable := range *variables {
		if name := strings.Replace(variable.Name, "comingPlainly", "plainly", 1); strings.HasPrefix(name, "plainly") {
			if found = true; value(name) != "" {
				(*variables)[i].Expression = value(name)
			}
		}
	}
	return found
}

// judgeWith returns all that the policies with short cuts make of a write: the object after each of two passes of the
// defaults, and what is refused of the object as it came and as it ends up.
func judgeWith(t *testing.T, value func(shortCut string) string) func(*corev1.Namespace, evaluate.Object, evaluate.Object) []any {
	var defaults []policy.Mutating
	for _, p := range policy.Defaults() {
		if fixShortCuts(&p.Spec.Variables, value) {
			defaults = append(defaults, p)
		}
	}
	var rules []policy.Validating
	for _, p := range slices.Concat(policy.Rules(), policy.Coming()) {
		if fixShortCuts(&p.Spec.Variables, value) {
			rules = append(rules, p)
		}
	}
	mutator, err := evaluate.NewMutator(defaults...)
	must(t, err)
	validator, err := evaluate.NewValidator(rules...)
	must(t, err)
	return func(namespace *corev1.Namespace, object, old evaluate.Object) (seen []any) {
		for range 3 {
			request := evaluate.Request{Attributes: evaluate.Write(object, old, evaluate.Someone), Namespace: namespace}
			found, err := validator.Validate(t.Context(), request)
			must(t, err)
			mutated, err := mutator.Mutate(t.Context(), request)
			must(t, err)
			object, seen = mutated.(evaluate.Object), append(seen, mutated, fmt.Sprint(found))
		}
		return seen
	}
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomContainer(random *rand.Rand, name string) string {
	if random.IntN(8) == 0 {
		return "{name: " + name + ", image: app}"
	}
	often := func(usual string, others ...string) string {
		return pick(random, usual, usual, usual, pick(random, others...))
	}
	return fmt.Sprintf("{name: %s, image: app, securityContext: {%s %s %s}}", name,
		often("allowPrivilegeEscalation: false,", "", "allowPrivilegeEscalation: true,"),
		often("capabilities: {drop: [ALL]},", "", "capabilities: {add: [CHOWN]},", "capabilities: {add: [SYS_ADMIN]},"),
		often("", "seccompProfile: {type: Unconfined}", "seccompProfile: {type: ''}", "privileged: true"))
}

func podNearAShortCut(t *testing.T, random *rand.Rand) *corev1.Pod {
	seldom := func(choices ...string) string { return pick(random, "", "", pick(random, choices...)+",") }
	const seccomp = "securityContext: {seccompProfile: {type: RuntimeDefault}},"
	pod := podOf(t, "containers: ["+randomContainer(random, "main")+"],"+pick(random, seccomp, seccomp, seccomp, "")+
		pick(random, "", "hostUsers: false,", "hostUsers: false,", "hostUsers: true,")+
		seldom("initContainers: ["+randomContainer(random, "init")+"]")+
		seldom("nodeSelector: {pool: spare}", "nodeSelector: {pool: share}", "nodeSelector: {zone: a}", "nodeSelector: {kubernetes.io/os: windows}")+
		seldom("affinity: {podAffinity: {}}", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "+
			"{nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [spare]}]}]}}}")+
		seldom("tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists}]", "tolerations: [{operator: Exists}]",
			"tolerations: [{key: node.kubernetes.io/unreachable, operator: Exists}, {key: gpu, value: big}]")+
		seldom("priorityClassName: low", "hostNetwork: true", "volumes: [{name: v, nfs: {server: s, path: /}}]",
			"volumes: [{name: v, emptyDir: {}}, {name: w, csi: {driver: nfs.csi.k8s.io}}]"))
	pod.Namespace, pod.TypeMeta = "oil-dev", metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}
	pod.Annotations = *parse[map[string]string](t, seldom("bulkhead.dev/ids: '200000'", "bulkhead.dev/id-range: a", "bulkhead.dev/filled-in: 'hostUsers,pool=shared'"))
	return pod
}

func randomNamespace(t *testing.T, random *rand.Rand) *corev1.Namespace {
	namespace := oilDev(t, pick(random, teams, "multitenant-1.1-0", "multitenant-1.0-0", "default-1.0-0"),
		pick(random, "", "priorityClasses: {allowed: [low], default: low},")+pick(random, "", onShared, "pools: {allowed: [shared, spare]}",
			"pools: {allowed: [shared, spare, gpu], default: [spare]}", "pools: {allowed: [shared, spare, gpu], default: [shared, gpu]}"))
	g := grant.Read(&namespace.ObjectMeta)
	for i := 0; g.Placement != nil && i < len(g.Placement.Pools); i++ {
		g.Placement.Pools[i].CountPodIPs, g.Placement.Pools[i].WideIDs = random.IntN(3) == 0, pick[int64](random, 0, 0, 1048576)
	}
	g.Write(&namespace.ObjectMeta)
	return namespace
}

// randomWrite is of a new pod, of one that gets a container, or of a Job that Kueue queues.
func randomWrite(t *testing.T, random *rand.Rand) (object, old evaluate.Object) {
	pod := podNearAShortCut(t, random)
	switch random.IntN(6) {
	case 0:
		debugged := pod.DeepCopy()
		debugged.Spec.EphemeralContainers = podOf(t, "ephemeralContainers: ["+randomContainer(random, "debug")+"]").Spec.EphemeralContainers
		return debugged, pod
	case 1:
		job := parse[batchv1.Job](t, "apiVersion: batch/v1, kind: Job, metadata: {namespace: oil-dev, labels: {kueue.x-k8s.io/queue-name: q}}")
		job.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
		return job, nil
	}
	return pod, nil
}

func TestShortCutsChangeNothing(t *testing.T) {
	t.Parallel()
	var names []string
	shipped := judgeWith(t, func(name string) string { names = append(names, name); return "" })
	full := judgeWith(t, func(string) string { return "false" })
	// firstDifference always tries the same writes.
	firstDifference := func(judge func(*corev1.Namespace, evaluate.Object, evaluate.Object) []any) string {
		random := rand.New(rand.NewPCG(21, 0))
		for range 60 {
			namespace := randomNamespace(t, random)
			for range 10 {
				object, old := randomWrite(t, random)
				if diff := cmp.Diff(full(namespace, object, old), judge(namespace, object, old)); diff != "" {
					return fmt.Sprintf("%v\nunder %v:\n%s", object, namespace.Annotations, diff)
				}
			}
		}
		return ""
	}
	if diff := firstDifference(shipped); diff != "" || len(names) == 0 {
		t.Errorf("the short cuts %v change what becomes of %s", names, diff)
	}
	for _, wrong := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if firstDifference(judgeWith(t, func(name string) string { return fmt.Sprint(name == wrong) })) == "" {
			t.Errorf("none of the writes would show it if %s were always taken", wrong)
		}
	}
}
