package shard

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/hotline/hotline/internal/load"
	"github.com/hotline/hotline/internal/traffic"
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

// Files are those of a load's TLS flags.
type Files struct {
	Roots     []string
	Cert, Key string
}

// NewJob returns the job for a load. Only a bare URL goes into its manifest: any header, query or body may be a secret, whatever its name.
func NewJob(p Plan, image string, o load.Options, files Files) (*Job, error) {
	if o.UnixSocket != "" || o.Proxy != nil && o.Proxy.User != nil {
		return nil, errors.New("--unix-socket, and a proxy with a password, cannot be used with --pods")
	}
	p.Start = p.Start.UTC().Truncate(time.Second)
	j := &Job{Plan: p, Name: "hotline-" + p.Start.Format("20060102-150405"), Image: image, Mount: mount, Secret: map[string][]byte{}}
	j.Args = append(loadArgs(o), fmt.Sprint("--pods=", p.Pods), "--start-at="+p.Start.Format(time.RFC3339))
	if o.Duration > 0 && o.Timeout > 0 {
		j.Deadline = int((time.Until(p.Start) + 2*o.Duration + o.Timeout + 5*time.Minute).Seconds())
	}
	isBare := func(r traffic.Request) bool {
		return r.Method == "GET" && len(r.Header) == 0 && r.Body == nil && r.URL.User == nil && r.URL.RawQuery == "" && traffic.Redact(r.URL) == r.URL.String()
	}
	if len(o.Requests) == 1 && isBare(o.Requests[0]) {
		j.Args = append(j.Args, o.Requests[0].URL.String())
	} else {
		j.addFile("targets", "targets.json", traffic.JSONTargets(o.Requests))
	}
	for i, paths := range [][]string{files.Roots, {files.Cert}, {files.Key}} {
		flag := []string{"root-certs", "cert", "key"}[i]
		var content []byte
		for _, path := range slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == "" }) {
			text, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			content = append(append(content, text...), '\n')
		}
		if content != nil {
			j.addFile(flag, flag+".pem", content)
		}
	}
	if size := len(bytes.Join(slices.Collect(maps.Values(j.Secret)), nil)); size > largestSecret {
		return nil, fmt.Errorf("the requests take %.1f MB, and a Kubernetes Secret holds 1 MB\nuse fewer targets, or smaller bodies", float64(size)/largestSecret)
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
