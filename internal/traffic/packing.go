package traffic

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// maxUnpacked bounds what a small body may grow to.
const maxUnpacked = 16 << 20

// unpack undoes a Content-Encoding, and returns a function that applies it again.
func unpack(encoding string, body []byte) (plain []byte, pack func([]byte) []byte, err error) {
	var (
		reader io.Reader
		writer func(io.Writer) io.WriteCloser // with valid options, so none fails
	)
	switch encoding {
	case "gzip", "x-gzip":
		reader, err = gzip.NewReader(bytes.NewReader(body))
		writer = func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }
	case "deflate": // which clients send with and without zlib's wrapping
		writer = func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }
		if reader, err = zlib.NewReader(bytes.NewReader(body)); err != nil {
			reader, err = flate.NewReader(bytes.NewReader(body)), nil
			writer = func(w io.Writer) io.WriteCloser { raw, _ := flate.NewWriter(w, flate.DefaultCompression); return raw }
		}
	case "br":
		reader = brotli.NewReader(bytes.NewReader(body))
		writer = func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) }
	case "zstd":
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxUnpacked)); err == nil {
			defer decoder.Close()
		}
		reader = decoder
		writer = func(w io.Writer) io.WriteCloser {
			encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
			return encoder
		}
	default:
		err = errors.ErrUnsupported
	}
	if err != nil {
		return nil, nil, err
	}
	if plain, err = io.ReadAll(io.LimitReader(reader, maxUnpacked+1)); err == nil && len(plain) > maxUnpacked {
		err = errors.New("the body is too large to unpack")
	}
	return plain, func(plain []byte) []byte {
		var packed bytes.Buffer
		w := writer(&packed)
		_, _ = w.Write(plain) // a buffer does not fail
		_ = w.Close()
		return packed.Bytes()
	}, err
}
