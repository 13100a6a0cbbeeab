package cli

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/files"
)

// requestFlags say what requests to send. They are kept as text until they are
// checked, since the flag package's errors would repeat a secret.
type requestFlags struct {
	targets, format              string
	method                       string
	body, post, put              string
	contentType, auth            string
	notes                        []string // on what was left out of the targets
	shortfall                    string   // set if that is too much for a verdict on the rest
	headers, cookies             []string
	head, gzip, inChunks, writes bool
}

func (f *requestFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.targets, "targets", "", "read the requests from `file`; - is standard input")
	flags.StringVar(&f.format, "format", "", "the `format` of the --targets file: http, json, gor or pcap (default: detected)")
	flags.BoolVar(&f.writes, "writes", false, "also send recorded requests that may change data, such as POST")
	flags.StringVarP(&f.method, "method", "m", "", "the HTTP `method` (default: POST if there is a body, otherwise GET)")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "add a header `line`; may be repeated")
	flags.StringVarP(&f.auth, "auth", "A", "", "send `user:password` as basic authentication")
	flags.StringVar(&f.body, "body", "", "send the body in `file`")
	flags.StringVarP(&f.contentType, "content-type", "T", "", "the content `type` of the body")
}

// addShortcuts adds the flags of ab, gb and vegeta that the others could spell.
func (f *requestFlags) addShortcuts(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.post, "post", "p", "", "POST the body in `file`")
	flags.StringVarP(&f.put, "put", "u", "", "PUT the body in `file`")
	flags.BoolVarP(&f.head, "head", "i", false, "send HEAD requests")
	flags.StringArrayVarP(&f.cookies, "cookie", "C", nil, "add a cookie, `name=value`; may be repeated")
	flags.BoolVarP(&f.gzip, "gzip", "z", false, "accept gzip responses; their compressed size is counted")
	flags.BoolVar(&f.inChunks, "chunked", false, "send the body in chunks")
}

func (f *requestFlags) parseFormat() (files.Format, error) {
	format := files.Format(strings.ToLower(f.format))
	if format != files.FormatAny && !slices.Contains(files.Formats, format) {
		return "", fmt.Errorf("there is no format %q\nuse http, json, gor or pcap", f.format)
	}
	return format, nil
}

// requests returns those for the URLs, or those in the file of targets. With both, the URL says where those go.
func (f *requestFlags) requests(urls []string) (requests traffic.List, err error) {
	given, defaults, err := f.parse(urls)
	if err != nil || f.targets == "" {
		return given.Map(defaults.Apply), err
	}
	format, err := f.parseFormat()
	if err != nil {
		return requests, err
	}
	file, err := files.Open(f.targets, format)
	if err != nil {
		return requests, err
	}
	defer file.Close()
	requests, err = f.readTargets(file, given, defaults.Header)
	return requests.Map(defaults.Apply), err
}

// isEndless reports whether the targets may be too many to read before the run.
func (f *requestFlags) isEndless() bool {
	info, err := os.Stat(f.targets)
	if f.targets == "-" || f.targets == "stdin" {
		info, err = os.Stdin.Stat()
	}
	return err == nil && (!info.Mode().IsRegular() || info.Size() > files.MaxFile)
}

// lazyRequests is requests for targets that are read as they are sent. Their file stays open.
func (f *requestFlags) lazyRequests(urls []string) (iter.Seq2[traffic.Request, error], error) {
	given, defaults, err := f.parse(urls)
	if err != nil {
		return nil, err
	}
	format, err := f.parseFormat()
	if err != nil {
		return nil, err
	}
	file, err := files.OpenLazily(f.targets, format)
	if err != nil {
		return nil, err
	} else if file.IsRecording() {
		return nil, fmt.Errorf("%s is a recording, and --lazy reads only targets\nleave it out, or replay the recording with hotline mirror", file.Name)
	}
	return func(yield func(traffic.Request, error) bool) {
		for r, err := range file.Targets() {
			if err == nil && given.Len() > 0 {
				r = r.To(given.At(0).URL)
			}
			if !yield(defaults.Apply(r), err) {
				return
			}
		}
	}, nil
}

// parse returns a bare request for each URL, and what the flags add to every request.
func (f *requestFlags) parse(urls []string) (_ traffic.List, defaults traffic.Defaults, err error) {
	if f.targets == "stdin" { // as vegeta calls it
		f.targets = "-"
	}
	switch {
	case len(urls) > 1 && f.targets != "":
		return traffic.List{}, defaults, errors.New("beside --targets, a URL says which server they go to\npass only one")
	case f.targets == "-" && cmp.Or(f.body, f.post, f.put) == "-":
		return traffic.List{}, defaults, errors.New("standard input cannot hold both the targets and the body\nname a file for one of them")
	}
	if defaults, err = f.defaults(); err != nil {
		return traffic.List{}, defaults, err
	}
	var given traffic.ListBuilder
	for _, text := range urls {
		u, err := parseArgument(text, traffic.ParseTarget)
		if err != nil {
			return traffic.List{}, defaults, err
		}
		given.Add(traffic.Request{URL: u})
	}
	return given.List(), defaults, nil
}

// readTargets sends the requests of a file to the server of the given one, if there is one.
func (f *requestFlags) readTargets(file *files.File, given traffic.List, header traffic.Header) (traffic.List, error) {
	requests, isAll, err := file.ReadAll()
	if err != nil {
		return requests, err
	}
	all := requests.Len()
	if file.IsRecording() && given.Len() == 0 {
		for r := range requests.All() { // the host that it was recorded from may well be in production
			if ip, _ := netip.ParseAddr(r.URL.Hostname()); !ip.IsLoopback() && r.URL.Hostname() != "localhost" {
				return requests, fmt.Errorf("%s was recorded at %s\nsay with a URL which server is to get its requests", file.Name, r.URL.Host)
			}
		}
	}
	if file.IsRecording() && !f.writes {
		if requests = requests.Filter(func(r traffic.Request) bool { return !r.MayWrite() }); requests.Len() == 0 {
			return requests, fmt.Errorf("all requests in %s may write\nif it is safe to send them again and again, pass --writes", file.Name)
		}
	}
	if file.IsRecording() {
		requests = requests.Map(func(r traffic.Request) traffic.Request { return r.With(header) }) // in place of masked credentials
	}
	if given.Len() > 0 {
		server := given.At(0).URL
		requests = requests.Map(func(r traffic.Request) traffic.Request { return r.To(server) })
	}
	if held := all - requests.Len(); held > 0 {
		f.notes = append(f.notes, fmt.Sprintf("Held back, as they may write: %s of %s. --writes sends them.", result.Count(held, "request"), file.Name))
	}
	if file.Damaged > 0 {
		f.notes = append(f.notes, file.DamageNote())
	}
	if !isAll {
		f.notes = append(f.notes, files.PartNote(all))
	}
	if !isAll || file.IsMuchLost || 2*int64(requests.Len()) < int64(all)+file.Damaged+file.Upgrades {
		f.shortfall = shortfallOf(file.Name)
	}
	return requests, nil
}

func shortfallOf(recording string) string {
	return fmt.Sprintf("Much of %s was not sent, so it says little that the rest did well. Pass --writes if it was held back; else use a smaller or a whole recording.", recording)
}

func parseURLArgument(text string) (*url.URL, error) { return parseArgument(text, traffic.ParseURL) }

// parseArgument lets the scheme be left out, as ab does, and the host too: ":8080/".
func parseArgument(text string, parse func(string) (*url.URL, error)) (*url.URL, error) {
	if info, err := os.Stat(text); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file, not a URL\nto send the requests in it, use --targets %[1]s", text)
	}
	host, _, _ := strings.Cut(text, "/")
	switch {
	case strings.Contains(host, ":") && strings.HasPrefix(text[len(host):], "//"):
	case strings.HasPrefix(text, ":"):
		text = "http://localhost" + text
	case strings.Trim(host, ".") != "" && (strings.ContainsAny(text, ":/") || host == "localhost"):
		text = "http://" + text
	}
	return parse(text)
}

func (f *requestFlags) defaults() (d traffic.Defaults, err error) {
	paths := slices.DeleteFunc([]string{f.body, f.post, f.put}, func(path string) bool { return path == "" })
	switch {
	case len(paths) > 1:
		return d, errors.New("--body, -p and -u each name a body\npass only one of them")
	case f.head && (len(paths) > 0 || f.method != ""):
		return d, errors.New("-i sends HEAD, with no body\nleave it out, or leave out the method and the body")
	case f.head:
		d.Method = http.MethodHead
	case f.method != "":
		d.Method, err = traffic.ParseMethod(f.method)
	case f.put != "":
		d.Method = http.MethodPut
	}
	if err == nil && len(paths) > 0 {
		d.Body, err = files.ReadBody(paths[0])
	}
	if err == nil {
		d.Header, err = f.header()
	}
	return d, err
}

func (f *requestFlags) header() (header traffic.Header, err error) {
	for _, line := range f.headers {
		field, err := traffic.ParseField(line)
		if err != nil {
			return nil, fmt.Errorf("-H: %w", err)
		}
		header = append(header, field)
	}
	implied := traffic.Header{{Name: "Content-Type", Value: f.contentType}, {Name: "Cookie", Value: strings.Join(f.cookies, "; ")}}
	if f.contentType == "" && cmp.Or(f.post, f.put) != "" {
		implied[0].Value = "text/plain" // as ab does
	}
	if f.auth != "" {
		if !strings.Contains(f.auth, ":") {
			return nil, errors.New("-A takes user:password")
		}
		implied = append(implied, traffic.Field{Name: "Authorization", Value: traffic.Basic(f.auth)})
	}
	if f.gzip {
		implied = append(implied, traffic.Field{Name: "Accept-Encoding", Value: "gzip"})
	}
	if f.inChunks {
		implied = append(implied, traffic.Field{Name: "Transfer-Encoding", Value: "chunked"})
	}
	for _, field := range implied {
		if _, err := traffic.NewField(field.Name, field.Value); err != nil {
			return nil, err
		}
	}
	return header.WithDefaults(slices.DeleteFunc(implied, func(f traffic.Field) bool { return f.Value == "" })), nil
}
