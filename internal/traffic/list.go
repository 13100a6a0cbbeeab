package traffic

import (
	"cmp"
	"encoding/binary"
	"iter"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// A List holds requests in about as much memory as their text takes. It never changes. The zero List is empty.
type List struct {
	blocks []block
	bodies []sharedBody
	length int
	order  []int32 // the places of the requests, if they have been sorted or filtered
	first  int
	adjust []func(Request) Request
}

// A block is up to blockLength requests, each as a run of fields. A field that equals that of the first request takes one byte.
type block struct {
	model []string
	data  []byte
	ends  []uint32
}

const blockLength = 128

// A sharedBody is one that is not worth copying: it is large, or many requests may have it.
type sharedBody struct {
	file    string
	content []byte
}

// ListOf returns a list of some requests.
func ListOf(requests ...Request) List {
	var b ListBuilder
	for _, r := range requests {
		b.Add(r)
	}
	return b.List()
}

// Len returns the number of requests.
func (l List) Len() int { return l.length }

// At returns a request. The caller must not change its body.
func (l List) At(i int) Request {
	r := l.unpack(l.place(i))
	for _, adjust := range l.adjust {
		r = adjust(r)
	}
	return r
}

func (l List) place(i int) int {
	if i = (i + l.first) % l.length; l.order != nil {
		return int(l.order[i])
	}
	return i
}

// All yields the requests in order.
func (l List) All() iter.Seq[Request] {
	return func(yield func(Request) bool) {
		for i := 0; i < l.length && yield(l.At(i)); i++ {
		}
	}
}

// Map returns the list with adjust applied to each request, whenever that is read.
func (l List) Map(adjust func(Request) Request) List {
	l.adjust = append(slices.Clip(l.adjust), adjust)
	return l
}

// StartingAt returns the list with the requests before i moved to its end.
func (l List) StartingAt(i int) List {
	l.first += i
	return l
}

// Filter returns the requests that are wanted.
func (l List) Filter(isWanted func(Request) bool) List {
	order := make([]int32, 0, l.length)
	for i := range l.length {
		if isWanted(l.At(i)) {
			order = append(order, int32(l.place(i)))
		}
	}
	l.order, l.length, l.first = order, len(order), 0
	return l
}

// SortedByTime returns the list in the order in which the requests were recorded.
func (l List) SortedByTime() List {
	times := make([]int64, len(l.blocks)*blockLength)
	l = l.Filter(func(Request) bool { return true })
	for i, place := range l.order {
		times[place] = l.At(i).At.UnixNano()
	}
	slices.SortStableFunc(l.order, func(a, b int32) int { return cmp.Compare(times[a], times[b]) })
	return l
}

// BodyFiles returns the files that the bodies came from.
func (l List) BodyFiles() (files []string) {
	for _, body := range l.bodies {
		if body.file != "" {
			files = append(files, body.file)
		}
	}
	return files
}

// A ListBuilder makes a List. Its zero value is ready to use.
type ListBuilder struct {
	list   List
	size   int
	byFile map[string]int // places in bodies
	fields []string
}

// Size returns about how much memory the requests so far take.
func (b *ListBuilder) Size() int { return b.size }

// List returns the requests. No more may be added.
func (b *ListBuilder) List() List { return b.list }

// Add appends a request.
func (b *ListBuilder) Add(r Request) {
	l := &b.list
	b.fields = b.appendFields(b.fields[:0], r)
	if l.length%blockLength == 0 {
		l.blocks = append(l.blocks, block{model: slices.Clone(b.fields), ends: make([]uint32, 0, blockLength)})
		for _, field := range b.fields {
			b.size += len(field)
		}
	}
	last := &l.blocks[len(l.blocks)-1]
	before := len(last.data)
	for i, field := range b.fields {
		if i < len(last.model) && field == last.model[i] {
			last.data = append(last.data, 0)
		} else {
			last.data = append(binary.AppendUvarint(last.data, uint64(len(field)+1)), field...)
		}
	}
	last.ends, l.length, b.size = append(last.ends, uint32(len(last.data))), l.length+1, b.size+len(last.data)-before+4
	if len(last.ends) == blockLength {
		last.data = slices.Clone(last.data) // without the room to grow
	}
}

// The places of a request's fields. The names and values of its header follow.
const (
	fieldMethod = iota
	fieldScheme
	fieldUser
	fieldHost
	fieldPath
	fieldRawPath
	fieldQuery // with its question mark
	fieldTime
	fieldBody // "" for none, "=" and the body, or "@" and a place in bodies
	fieldHeader
)

func (b *ListBuilder) appendFields(fields []string, r Request) []string {
	var user, query, at string
	if r.URL.User != nil {
		user = r.URL.User.String() + "@"
	}
	if r.URL.RawQuery != "" || r.URL.ForceQuery {
		query = "?" + r.URL.RawQuery
	}
	if !r.At.IsZero() {
		at = strconv.FormatInt(r.At.UnixNano(), 36)
	}
	fields = append(fields, r.Method, r.URL.Scheme, user, r.URL.Host, r.URL.Path, r.URL.RawPath, query, at, b.bodyField(r))
	for _, f := range r.Header {
		fields = append(fields, f.Name, f.Value)
	}
	return fields
}

func (b *ListBuilder) bodyField(r Request) string {
	const largestCopied = 2 << 10
	if r.Body == nil {
		return ""
	} else if r.BodyFile == "" && len(r.Body) <= largestCopied {
		return "=" + string(r.Body)
	}
	place, isKnown := b.byFile[r.BodyFile]
	if !isKnown || r.BodyFile == "" {
		if b.byFile == nil {
			b.byFile = make(map[string]int)
		}
		place, b.size = len(b.list.bodies), b.size+len(r.Body)
		b.list.bodies, b.byFile[r.BodyFile] = append(b.list.bodies, sharedBody{r.BodyFile, r.Body}), place
	}
	return "@" + strconv.Itoa(place)
}

// fields returns those of the nth request.
func (b block) fields(n int) []string {
	data := b.data[:b.ends[n]]
	if n > 0 {
		data = data[b.ends[n-1]:]
	}
	text, fields := string(data), make([]string, 0, len(b.model))
	for at := 0; at < len(data); {
		length, size := binary.Uvarint(data[at:])
		if at += size; length == 0 {
			fields = append(fields, b.model[len(fields)])
		} else {
			fields, at = append(fields, text[at:at+int(length)-1]), at+int(length)-1
		}
	}
	return fields
}

// unpack undoes Add. What it parses, that has written.
func (l List) unpack(place int) Request {
	f := l.blocks[place/blockLength].fields(place % blockLength)
	r := Request{Method: f[fieldMethod], URL: &url.URL{Scheme: f[fieldScheme], Host: f[fieldHost], Path: f[fieldPath], RawPath: f[fieldRawPath]}}
	if f[fieldUser] != "" {
		withUser, _ := url.Parse("//" + f[fieldUser] + "host")
		r.URL.User = withUser.User
	}
	if query := f[fieldQuery]; query != "" {
		r.URL.RawQuery, r.URL.ForceQuery = query[1:], query == "?"
	}
	if f[fieldTime] != "" {
		nanoseconds, _ := strconv.ParseInt(f[fieldTime], 36, 64)
		r.At = time.Unix(0, nanoseconds)
	}
	if body := f[fieldBody]; body != "" && body[0] == '=' {
		r.Body = []byte(body[1:])
	} else if body != "" {
		shared, _ := strconv.Atoi(body[1:])
		r.Body, r.BodyFile = l.bodies[shared].content, l.bodies[shared].file
	}
	for pair := range slices.Chunk(f[fieldHeader:], 2) {
		r.Header = append(r.Header, Field{pair[0], pair[1]})
	}
	return r
}
