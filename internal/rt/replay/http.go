//go:build go1.22

package replay

import "net/http"

// A recordedResponse stands in for a server's http.ResponseWriter.
type recordedResponse struct {
	Status  int
	Headers http.Header
	Body    recordedSink
}

func (r *recordedResponse) Header() http.Header {
	if r.Headers == nil {
		r.Headers = http.Header{}
	}
	return r.Headers
}

func (r *recordedResponse) WriteHeader(status int) {
	if r.Status == 0 {
		r.Status = status
	}
}

func (r *recordedResponse) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.Body.Write(p)
}

func (r *recordedResponse) WriteString(text string) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.Body.WriteString(text)
}

func (r *recordedResponse) Flush() {}
