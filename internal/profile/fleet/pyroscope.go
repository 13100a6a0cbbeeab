package fleet

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/hotline/hotline/internal/profile/hotspot"
	"github.com/hotline/hotline/internal/profile/imported"
	"github.com/hotline/hotline/internal/traffic"
)

// A Query asks Grafana Pyroscope for merged profiles.
type Query struct {
	URL    *url.URL
	Header traffic.Header
	TLS    *tls.Config
	// Text is a label selector, after the type of profile if only one is wanted.
	Text     string
	From, To time.Time
}

var profileTypes = map[string]string{
	"cpu":           "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
	"alloc_space":   "memory:alloc_space:bytes:space:bytes",
	"alloc_objects": "memory:alloc_objects:count:space:bytes",
	"inuse_space":   "memory:inuse_space:bytes:space:bytes",
}

// These are the server's limits, unless it has been set up otherwise.
const longestQuery, retention = 24 * time.Hour, 7 * 24 * time.Hour

func (q Query) parse() (types []string, selector string, err error) {
	kind, labels, ok := strings.Cut(strings.TrimSpace(q.Text), "{")
	switch kind = strings.TrimSpace(kind); {
	case !ok || !strings.HasSuffix(labels, "}"):
		return nil, "", errors.New(`--query takes labels in braces, such as '{service_name="shop"}'`)
	case q.To.Sub(q.From) > 31*longestQuery:
		return nil, "", errors.New("the range is longer than the limit of 31 days")
	case kind == "":
		types = []string{profileTypes["cpu"], profileTypes["alloc_space"], profileTypes["alloc_objects"]}
	case strings.Count(kind, ":") == 4:
		types = []string{kind}
	case profileTypes[strings.ToLower(kind)] != "":
		types = []string{profileTypes[strings.ToLower(kind)]}
	default:
		return nil, "", fmt.Errorf("there is no type of profile %q\nuse cpu, alloc_space, alloc_objects, inuse_space, or an id such as %s", kind, profileTypes["cpu"])
	}
	return types, "{" + labels, nil
}

// Run returns a profile for each type that has samples, with notes on what they lack.
func (q Query) Run(ctx context.Context) (profiles []*profile.Profile, notes []string, err error) {
	types, selector, err := q.parse()
	if err != nil {
		return nil, nil, err
	}
	client := &http.Client{
		Transport: &http.Transport{TLSClientConfig: q.TLS.Clone(), Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}, Timeout: 5 * time.Minute,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	defer client.CloseIdleConnections()
	for _, kind := range types {
		sum, err := q.askByDay(ctx, client, kind, selector)
		switch {
		case err != nil && (profiles == nil || ctx.Err() != nil):
			return nil, nil, fmt.Errorf("cannot read from Pyroscope at %s: %w", traffic.Redact(q.URL), err)
		case err != nil:
			notes = append(notes, fmt.Sprintf("Pyroscope gave no %s, as %v.", kind, err))
		case sum != nil:
			sum.DurationNanos, profiles = int64(q.To.Sub(q.From)), append(profiles, sum)
			notes = append(notes, trimmed(sum)...)
		}
	}
	if time.Since(q.From) > retention {
		notes = append(notes, "Pyroscope leaves out what is older than 7 days without saying so, unless it has been set up otherwise.")
	}
	if len(profiles) == 0 {
		return nil, nil, fmt.Errorf("there are no samples for %s from %s to %s\ncheck the labels, the range, and any tenant (-H 'X-Scope-OrgID: NAME')", q.Text, q.From.Format(time.RFC3339), q.To.Format(time.RFC3339))
	}
	return profiles, notes, nil
}

// askByDay returns nil if there are no samples.
func (q Query) askByDay(ctx context.Context, client *http.Client, kind, selector string) (sum *profile.Profile, err error) {
	for from := q.From; from.Before(q.To) && err == nil; from = from.Add(longestQuery) {
		var part *profile.Profile
		// Both ends count, so a day stops short of the next.
		part, err = q.ask(ctx, client, request(kind, selector, from.UnixMilli(), min(from.Add(longestQuery).UnixMilli()-1, q.To.UnixMilli())))
		if err == nil && len(part.Sample) > 0 && len(part.SampleType) > 0 {
			err = merge(&sum, part)
		}
	}
	return sum, err
}

// request encodes the four fields that both methods have.
func request(kind, selector string, from, to int64) []byte {
	message := protowire.AppendString(protowire.AppendTag(nil, 1, protowire.BytesType), kind)
	message = protowire.AppendString(protowire.AppendTag(message, 2, protowire.BytesType), selector)
	return appendNumber(appendNumber(message, 3, from), 4, to)
}

func appendNumber(message []byte, field protowire.Number, n int64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(message, field, protowire.VarintType), uint64(n))
}

// fieldOf returns a message's field that is itself a message, or nil.
func fieldOf(message []byte, wanted protowire.Number) []byte {
	for len(message) > 0 {
		number, kind, n := protowire.ConsumeField(message)
		if n < 0 {
			return nil
		}
		if number == wanted && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(message[protowire.SizeTag(number):])
			return value
		}
		message = message[n:]
	}
	return nil
}

// ask turns to the older method if the server does not know pprof as a format of the newer.
func (q Query) ask(ctx context.Context, client *http.Client, message []byte) (*profile.Profile, error) {
	const formatField, pprofFormat, pprofField = 6, 4, 5
	reply, err := q.call(ctx, client, "SelectMergeStacktraces", appendNumber(bytes.Clone(message), formatField, pprofFormat))
	data := fieldOf(fieldOf(reply, pprofField), 1)
	if errors.Is(err, errNotPyroscope) || err == nil && fieldOf(reply, pprofField) == nil {
		// A newer server, which lacks the older method, may have answered with nothing because there is nothing.
		wasEmpty := err == nil && len(reply) == 0
		if data, err = q.call(ctx, client, "SelectMergeProfile", message); wasEmpty && errors.Is(err, errNotPyroscope) {
			err = nil
		}
	}
	if err != nil || len(data) == 0 {
		return new(profile.Profile), cmp.Or(context.Cause(ctx), err)
	}
	p, err := profile.ParseData(data)
	if err != nil {
		return nil, errors.New("its answer is not a profile")
	}
	return p, nil
}

var errNotPyroscope = errors.New("and not as Pyroscope does; name the server itself, usually at port 4040, and not Grafana")

// call speaks the Connect protocol: a message in a POST, and JSON for an error.
func (q Query) call(ctx context.Context, client *http.Client, method string, message []byte) ([]byte, error) {
	header := q.Header.WithDefaults(traffic.Header{{Name: "Content-Type", Value: "application/proto"}})
	r := traffic.Request{Method: http.MethodPost, URL: q.URL.JoinPath("/querier.v1.QuerierService", method), Header: header, Body: message}
	r.URL.Path = "/" + strings.TrimPrefix(r.URL.Path, "/")
	response, err := client.Do(r.Standard(ctx))
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, failed.Err // without the URL, which may hold a secret
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, imported.MaxSize+1))
	var complaint struct{ Message string }
	switch status := response.StatusCode; {
	case err != nil:
		return nil, err
	case len(body) > imported.MaxSize:
		return nil, fmt.Errorf("its answer is over the limit of %d MB; ask for a shorter range", imported.MaxSize>>20)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return nil, fmt.Errorf("it answered %d: give credentials with -A or -H, and any tenant with -H 'X-Scope-OrgID: NAME'", status)
	case slices.Contains([]int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, status) || status/100 == 3 ||
		status == http.StatusOK && !strings.Contains(response.Header.Get("Content-Type"), "proto"):
		return nil, fmt.Errorf("it answered %d, %w", status, errNotPyroscope)
	case status != http.StatusOK && json.Unmarshal(body, &complaint) == nil && complaint.Message != "":
		return nil, fmt.Errorf("it answered %d: %.500s", status, traffic.Scrub(complaint.Message, traffic.ListOf(r).All()))
	case status != http.StatusOK:
		return nil, fmt.Errorf("it answered %d %s; try again, or ask for a shorter range", status, http.StatusText(status))
	}
	return body, nil
}

// trimmed says how much of a profile is in stacks that the server has cut short.
func trimmed(p *profile.Profile) []string {
	var cut, all int64
	for _, s := range p.Sample {
		amount := s.Value[len(s.Value)-1]
		if all += amount; len(s.Location) > 0 && len(s.Location[0].Line) > 0 && s.Location[0].Line[0].Function.Name == hotspot.LeftOutCalls {
			cut += amount
		}
	}
	if 20*cut <= all {
		return nil
	}
	return []string{fmt.Sprintf("Pyroscope has cut short the stacks of %d%% of the %s, so their cost is shown at a caller, without its cause. Ask for a shorter range or fewer series.", 100*cut/all, p.SampleType[len(p.SampleType)-1].Type)}
}
