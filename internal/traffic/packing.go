package traffic

import (
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// maxUnpacked bounds what a small body may grow to.
const maxUnpacked = 16 << 20

// An Unpacker reads a body without its Content-Encoding.
type Unpacker struct {
	io.ReadCloser
	// packer applies the same encoding. Its options are valid, so it does not fail.
	packer func(io.Writer) io.WriteCloser
}

// NewUnpacker returns errors.ErrUnsupported for an encoding that it does not know.
func NewUnpacker(encoding string, body []byte) (Unpacker, error) {
	switch strings.ToLower(encoding) {
	case "gzip", "x-gzip":
		reader, err := gzip.NewReader(bytes.NewReader(body))
		return Unpacker{reader, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }}, err
	case "deflate": // which is sent with and without zlib's wrapping
		if reader, err := zlib.NewReader(bytes.NewReader(body)); err == nil {
			return Unpacker{reader, func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }}, nil
		}
		return Unpacker{flate.NewReader(bytes.NewReader(body)), func(w io.Writer) io.WriteCloser {
			raw, _ := flate.NewWriter(w, flate.DefaultCompression)
			return raw
		}}, nil
	case "br":
		return Unpacker{io.NopCloser(brotli.NewReader(bytes.NewReader(body))), func(w io.Writer) io.WriteCloser { return brotli.NewWriter(w) }}, nil
	case "zstd":
		decoder, err := zstd.NewReader(bytes.NewReader(body), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxUnpacked))
		if err != nil {
			return Unpacker{}, err
		}
		return Unpacker{decoder.IOReadCloser(), func(w io.Writer) io.WriteCloser {
			encoder, _ := zstd.NewWriter(w, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
			return encoder
		}}, nil
	}
	return Unpacker{}, errors.ErrUnsupported
}

// unpack undoes a Content-Encoding, and returns a function that applies it again.
func unpack(encoding string, body []byte) (plain []byte, pack func([]byte) []byte, err error) {
	reader, err := NewUnpacker(encoding, body)
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	if plain, err = io.ReadAll(io.LimitReader(reader, maxUnpacked+1)); err == nil && len(plain) > maxUnpacked {
		err = errors.New("the body is too large to unpack")
	}
	return plain, func(plain []byte) []byte {
		var packed bytes.Buffer
		w := reader.packer(&packed)
		_, _ = w.Write(plain) // a buffer does not fail
		_ = w.Close()
		return packed.Bytes()
	}, err
}
