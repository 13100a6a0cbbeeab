// Package standin answers as Grafana Pyroscope's querier.proto says that a server does, for tests.
package standin

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"
)

// A Pyroscope holds one profile of each type, taken at one time, for one tenant and selector.
type Pyroscope struct {
	Profiles         map[string]*profile.Profile // by the id of their type
	At               time.Time
	Tenant, Selector string
	// IsOld makes it a server that knows pprof only by SelectMergeProfile.
	IsOld bool
}

func (p Pyroscope) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refuse := func(status int, code, message string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"code": %q, "message": %q}`, code, message)
	}
	service, method := path.Split(r.URL.Path)
	texts, numbers := fields(r.Body)
	from, to := time.UnixMilli(numbers[3]), time.UnixMilli(numbers[4])
	switch {
	case service != "/querier.v1.QuerierService/" || method != "SelectMergeStacktraces" && !(p.IsOld && method == "SelectMergeProfile"):
		http.NotFound(w, r)
		return
	case r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/proto":
		w.WriteHeader(http.StatusUnsupportedMediaType)
		return
	case r.Header.Get("X-Scope-OrgID") != p.Tenant:
		refuse(http.StatusUnauthorized, "unauthenticated", "no org id")
		return
	case to.Sub(from) > 24*time.Hour:
		refuse(http.StatusBadRequest, "invalid_argument", "the query time range exceeds the limit")
		return
	}
	var reply bytes.Buffer
	if found := p.Profiles[texts[1]]; found != nil && texts[2] == p.Selector && !p.At.Before(from) && !p.At.After(to) {
		_ = asStored(found, texts[1]).WriteUncompressed(&reply) // to a buffer
	}
	nest := func(field protowire.Number, message []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, field, protowire.BytesType), message)
	}
	w.Header().Set("Content-Type", "application/proto")
	switch {
	case method == "SelectMergeProfile":
		w.Write(reply.Bytes())
	case p.IsOld || numbers[6] != 4:
		w.Write(nest(1, nil)) // a flame graph
	default:
		w.Write(nest(5, nest(1, reply.Bytes())))
	}
}

// asStored drops what the server does not keep of a profile: its period, its labels and its binary.
func asStored(p *profile.Profile, kind string) *profile.Profile {
	p = p.Copy()
	name, _, _ := strings.Cut(kind, ":")
	p.Period, p.Mapping = cmp.Or(map[string]int64{"process_cpu": int64(time.Second), "memory": 512 << 10}[name], 1), nil
	for _, s := range p.Sample {
		s.Label, s.NumLabel, s.NumUnit = nil, nil, nil
	}
	for _, location := range p.Location {
		location.Mapping, location.Address = nil, 0
	}
	return p
}

func fields(body io.Reader) (texts map[protowire.Number]string, numbers map[protowire.Number]int64) {
	texts, numbers = map[protowire.Number]string{}, map[protowire.Number]int64{}
	message, _ := io.ReadAll(body)
	for {
		field, kind, n := protowire.ConsumeField(message)
		if n < 0 {
			return texts, numbers
		}
		if value := message[protowire.SizeTag(field):]; kind == protowire.BytesType {
			texts[field], _ = protowire.ConsumeString(value)
		} else {
			number, _ := protowire.ConsumeVarint(value)
			numbers[field] = int64(number)
		}
		message = message[n:]
	}
}
