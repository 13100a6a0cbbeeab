package cli

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/textfile"
)

// tlsFlags say whom to trust, and who hotline is.
type tlsFlags struct {
	insecure  bool
	cert, key string
	roots     []string
	// pems holds what has been read for each flag, as a pipe can be read only once.
	pems map[string][]byte
}

func (f *tlsFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.insecure, "insecure", false, "do not verify the server's certificate")
	flags.StringSliceVar(&f.roots, "root-certs", nil, "trust only the certificate authorities in these PEM `files`")
	flags.StringVar(&f.cert, "cert", "", "present the client certificate in this PEM `file`")
	flags.StringVar(&f.key, "key", "", "the `file` with the private key, if it is not in the --cert file")
}

func (f *tlsFlags) read(flag, path string) ([]byte, error) {
	text, err := textfile.ReadText(path, 16<<20)
	if err != nil {
		return nil, fmt.Errorf("--%s: %w", flag, err)
	}
	f.pems[flag] = append(append(f.pems[flag], text...), '\n')
	return text, nil
}

func (f *tlsFlags) config() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: f.insecure}
	if f.pems = map[string][]byte{}; len(f.roots) > 0 {
		config.RootCAs = x509.NewCertPool()
	}
	for _, path := range f.roots {
		text, err := f.read("root-certs", path)
		if err != nil {
			return nil, err
		}
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("--root-certs: %s holds no certificate in PEM\nconvert one in DER with: openssl x509 -inform der", path)
		}
	}
	if f.cert == "" && f.key != "" {
		return nil, errors.New("--key needs --cert")
	} else if f.cert == "" {
		return config, nil
	}
	cert, err := f.read("cert", f.cert)
	key := cert
	if err == nil && f.key != "" {
		key, err = f.read("key", f.key)
	}
	if err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return nil, fmt.Errorf("--cert and --key: %w", err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}
