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
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotline/hotline/internal/profile/fleet/standin"
)

// pyroscope FILE [nolines] starts a stand-in at $PYROSCOPE with that heap profile. As in a real one, each type is a profile of its own, with no binary.
func pyroscope(ts *testscript.TestScript, _ bool, args []string) {
	held := make(map[string]*profile.Profile)
	for i, kind := range []string{"alloc_objects:count", "alloc_space:bytes"} {
		p, err := profile.ParseData([]byte(ts.ReadFile(args[0])))
		ts.Check(err)
		p.SampleType, p.DefaultSampleType, p.Mapping = p.SampleType[i:i+1], "", nil
		for _, s := range p.Sample {
			s.Value, s.NumLabel, s.NumUnit = s.Value[i:i+1], nil, nil
		}
		for _, location := range p.Location {
			location.Mapping, location.Address = nil, 0
			for j, line := range location.Line {
				if len(args) > 1 {
					location.Line[j].Line, line.Function.Filename, line.Function.StartLine = 0, "", 0
				}
			}
		}
		held["memory:"+kind+":space:bytes"] = p
	}
	server := httptest.NewServer(standin.Pyroscope{Profiles: held, At: time.Now().Add(-time.Minute), Tenant: "team", Selector: `{service_name="app"}`})
	ts.Defer(server.Close)
	ts.Setenv("PYROSCOPE", server.URL)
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
