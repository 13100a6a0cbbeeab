package shard

import (
	"bytes"
	"cmp"
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
	"github.com/hotline/hotline/internal/traffic/load"
)

//go:embed job.yaml
var jobTemplate string

const (
	mount = "/etc/hotline"
	// largestSecret is Kubernetes's limit.
	largestSecret = 1 << 20
)

// A Job is a load as Kubernetes is to run it.
type Job struct {
	Plan
	Name, Image, Mount string
	Args               []string
	Deadline           int // in seconds
	// Secret holds the files of a Secret with the Job's name. The manifest only refers to it.
	Secret map[string][]byte
}

// plainPath is of words and short names. Any other may be a secret, as a webhook's is.
var plainPath = regexp.MustCompile(`^(/([a-z_.-]*|[a-z0-9_.-]{1,12}))*$`)

// NewJob returns the job for a load, whose TLS files are in pems by the names of their flags.
// Only a bare URL goes into its manifest: any header, query or body may be a secret, whatever its name.
func NewJob(p Plan, image string, o load.Options, pems map[string][]byte) (*Job, error) {
	if o.UnixSocket != "" || o.Proxy != nil && o.Proxy.User != nil {
		return nil, errors.New("--unix-socket, and a proxy with a password, cannot be used with --pods")
	}
	if o.Lazy != nil || o.LocalAddress != nil || o.ConnectTo != nil || o.TLS != nil && (o.TLS.MinVersion != 0 || o.TLS.ClientSessionCache != nil) {
		return nil, errors.New("--lazy, --laddr, --connect-to, --protocol and --session-tickets cannot be used with --pods")
	}
	for request := range o.Requests.All() {
		if o.Varying != nil || request.IsGRPC() {
			return nil, errors.New("gRPC calls, and requests that vary, cannot be sent with --pods")
		}
	}
	p.Start = p.Start.UTC().Truncate(time.Second)
	j := &Job{Plan: p, Name: "hotline-" + p.Start.Format("20060102-150405-") + strings.ToLower(rand.Text()[:4]), Image: image, Mount: mount, Secret: map[string][]byte{}}
	j.Args = append(loadArgs(o), fmt.Sprint("--pods=", p.Pods), "--start-at="+p.Start.Format(time.RFC3339))
	// A pod that lacks its Secret or its image would wait for ever.
	j.Deadline = int((time.Until(p.Start) + 2*cmp.Or(o.Duration, 12*time.Hour) + o.Timeout + 5*time.Minute).Seconds())
	isBare := func(r traffic.Request) bool {
		return r.Method == "GET" && len(r.Header) == 0 && r.Body == nil && r.URL.RawQuery == "" && plainPath.MatchString(r.URL.Path) && traffic.Redact(r.URL) == r.URL.String()
	}
	if o.Requests.Len() == 1 && isBare(o.Requests.At(0)) {
		j.Args = append(j.Args, o.Requests.At(0).URL.String())
	} else {
		targets, err := files.JSONTargets(o.Requests, largestSecret)
		if err != nil {
			return nil, err
		}
		j.addFile("targets", "targets.json", targets)
	}
	for _, flag := range slices.Sorted(maps.Keys(pems)) {
		j.addFile(flag, flag+".pem", pems[flag])
	}
	if size := len(bytes.Join(slices.Collect(maps.Values(j.Secret)), nil)); size > largestSecret {
		return nil, errors.New("the requests are too large, as a Kubernetes Secret holds 1 MB\nuse fewer targets, or smaller bodies")
	}
	return j, nil
}

func (j *Job) addFile(flag, name string, content []byte) {
	j.Secret[name], j.Args = content, append(j.Args, "--"+flag+"="+path.Join(mount, name))
}

// loadArgs gives the whole load: each pod works out its share.
func loadArgs(o load.Options) []string {
	args := []string{"load", fmt.Sprint("--concurrency=", o.Connections), fmt.Sprint("--duration=", o.Duration), fmt.Sprint("--timeout=", o.Timeout)}
	for _, optional := range []struct {
		isWanted bool
		arg      string
	}{
		{o.Count > 0, fmt.Sprint("--requests=", o.Count)}, {o.Rate.IsFixed(), fmt.Sprint("--rate=", o.Rate)},
		{o.NoKeepAlive, "--keepalive=false"}, {o.HTTP2, "--http2"}, {o.H2C, "--h2c"}, {o.Redirects > 0, fmt.Sprint("--redirects=", o.Redirects)},
		{o.TLS != nil && o.TLS.InsecureSkipVerify, "--insecure"}, {o.Portable, "--portable"}, {o.Threads > 0, fmt.Sprint("--threads=", o.Threads)},
		{o.Thresholds.Shortfall != "", "--partial-targets"},
	} {
		if optional.isWanted {
			args = append(args, optional.arg)
		}
	}
	if o.Proxy != nil {
		args = append(args, "--proxy="+o.Proxy.Host)
	}
	return args
}

// Manifest returns the job as YAML.
func (j *Job) Manifest() ([]byte, error) {
	quote := func(text string) (string, error) { // a JSON string is a YAML one
		quoted, err := json.Marshal(text)
		return string(quoted), err
	}
	t, err := template.New("job").Funcs(template.FuncMap{
		"quote": quote,
		// Kubernetes would take $(NAME) for a variable.
		"argument": func(text string) (string, error) { return quote(strings.ReplaceAll(text, "$", "$$")) },
	}).Parse(jobTemplate)
	if err != nil {
		return nil, err
	}
	var manifest bytes.Buffer
	err = t.Execute(&manifest, j)
	return manifest.Bytes(), err
}
