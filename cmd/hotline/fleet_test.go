package main

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotline/hotline/internal/profile/fleet/standin"
)

// pyroscope FILE [nolines] [trimmed] starts a stand-in at $PYROSCOPE with that heap or CPU profile. As in a real one, each type is
// a profile of its own. If it is trimmed, the frame "other" takes the place of all that the standard library calls.
func pyroscope(ts *testscript.TestScript, _ bool, args []string) {
	held := make(map[string]*profile.Profile)
	for _, id := range []string{"memory:alloc_objects:count:space:bytes", "memory:alloc_space:bytes:space:bytes", "process_cpu:cpu:nanoseconds:cpu:nanoseconds"} {
		p, err := profile.ParseData([]byte(ts.ReadFile(args[0])))
		ts.Check(err)
		i := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == strings.Split(id, ":")[1] })
		if i < 0 {
			continue
		}
		p.SampleType, p.DefaultSampleType = p.SampleType[i:i+1], ""
		for _, s := range p.Sample {
			s.Value = s.Value[i : i+1]
		}
		if slices.Contains(args, "trimmed") {
			trim(p)
		}
		for _, location := range p.Location {
			for j, line := range location.Line {
				if slices.Contains(args, "nolines") {
					location.Line[j].Line, line.Function.Filename, line.Function.StartLine = 0, "", 0
				}
			}
		}
		held[id] = p
	}
	server := httptest.NewServer(standin.Pyroscope{Profiles: held, At: time.Now().Add(-time.Minute), Tenant: "team", Selector: `{service_name="app"}`})
	ts.Defer(server.Close)
	ts.Setenv("PYROSCOPE", server.URL)
}

func trim(p *profile.Profile) {
	other := &profile.Location{ID: 1 << 30, Line: []profile.Line{{Function: &profile.Function{ID: 1 << 30, Name: "other"}}}}
	p.Location, p.Function = append(p.Location, other), append(p.Function, other.Line[0].Function)
	for _, s := range p.Sample {
		own := slices.IndexFunc(s.Location, func(l *profile.Location) bool { return strings.HasSuffix(l.Line[0].Function.Filename, "/main.go") })
		if own < 0 {
			own = len(s.Location)
		}
		s.Location = append([]*profile.Location{other}, s.Location[own:]...)
	}
}

// now sets $NOW to the time.
func now(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Setenv("NOW", time.Now().Format(time.RFC3339))
}

// kubernetes starts etcd, kube-apiserver and the Job controller on loopback, and points kubectl at them.
func kubernetes(ts *testscript.TestScript, _ bool, _ []string) {
	address := func() string { freePort(ts, false, nil); return ts.Getenv("ADDR") }
	start := func(name, args string) {
		cmd := exec.Command(name, strings.Fields(args)...)
		log, err := os.Create(ts.MkAbs(name + ".log"))
		ts.Check(err)
		defer log.Close()
		cmd.Dir, cmd.Stderr = ts.MkAbs("."), log
		ts.Check(cmd.Start())
		ts.Defer(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	}
	etcd, peer, api := "http://"+address(), "http://"+address(), address()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	ts.Check(err)
	for name, content := range map[string]string{
		"accounts.key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		"tokens.csv":   "test,admin,1,system:masters\n",
		"kubeconfig": `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}], "users": [{"name": "u", "user": {"token": "test"}}],
			"clusters": [{"name": "c", "cluster": {"server": "https://` + api + `", "certificate-authority": "certs/apiserver.crt"}}]}`,
	} {
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(content), 0o600))
	}
	ts.Setenv("KUBECONFIG", ts.MkAbs("kubeconfig"))
	start("etcd", fmt.Sprintf("--unsafe-no-fsync --listen-client-urls=%s --advertise-client-urls=%[1]s --listen-peer-urls=%s --initial-advertise-peer-urls=%[2]s --initial-cluster=default=%[2]s", etcd, peer))
	start("kube-apiserver", "--etcd-servers="+etcd+" --secure-port="+ts.Getenv("PORT")+` --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
		--cert-dir=certs --token-auth-file=tokens.csv --service-cluster-ip-range=10.0.0.0/24 --disable-admission-plugins=ServiceAccount
		--service-account-issuer=test --service-account-key-file=accounts.key --service-account-signing-key-file=accounts.key`)
	eventually(ts, "kube-apiserver.log", func() bool {
		return ts.Exec("kubectl", "get", "--raw", "/readyz") == nil && ts.Exec("kubectl", "get", "namespace", "default") == nil
	})
	start("kube-controller-manager", "--kubeconfig=kubeconfig --controllers=job --leader-elect=false --secure-port=0")
}

func eventually(ts *testscript.TestScript, log string, isDone func() bool) {
	for deadline := time.Now().Add(3 * time.Minute); !isDone(); time.Sleep(500 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("gave up waiting:\n%s", ts.ReadFile(log))
		}
	}
}

// kubelet N DIR waits for N pods, runs each as a process with DIR for its Secret, and prints their logs.
func kubelet(ts *testscript.TestScript, _ bool, args []string) {
	var pods struct {
		Items []struct {
			Metadata struct{ Annotations map[string]string }
			Spec     struct {
				Containers []struct {
					Args         []string
					Env          []struct{ Name string }
					VolumeMounts []struct{ MountPath string }
				}
			}
		}
	}
	eventually(ts, "kube-controller-manager.log", func() bool {
		ts.Check(ts.Exec("kubectl", "get", "pods", "-o", "json"))
		ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &pods))
		return fmt.Sprint(len(pods.Items)) == args[0]
	})
	var logs strings.Builder
	for _, pod := range pods.Items {
		c := pod.Spec.Containers[0]
		for i, arg := range c.Args {
			c.Args[i] = strings.NewReplacer(c.VolumeMounts[0].MountPath, args[1], "$$", "$").Replace(arg)
			if strings.HasPrefix(arg, "--start-at=") { // the cluster took its time
				c.Args[i] = "--start-at=" + ts.Getenv("NOW")
			}
		}
		ts.Setenv(c.Env[0].Name, pod.Metadata.Annotations["batch.kubernetes.io/job-completion-index"])
		ts.Check(ts.Exec("hotline", c.Args...))
		logs.WriteString(ts.ReadFile("stderr") + ts.ReadFile("stdout"))
	}
	fmt.Fprint(ts.Stdout(), logs.String())
}
