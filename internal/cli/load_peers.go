package cli

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotline/hotline/internal/report/text"
	"github.com/hotline/hotline/internal/traffic"
	"github.com/hotline/hotline/internal/traffic/load"
)

// peerFlags are the flags of load that are there for the scripts of ab's and vegeta's users. The help leaves out most of them.
type peerFlags struct {
	ab                    text.ABOptions
	gnuplot               string
	verbosity             int
	clientCert, proxyAuth string
	protocol, local       string
	maxBody, dnsTTL       string
	connectTo             []string
	resumesSessions       bool
}

// refusedFlags have no counterpart. Each has its short name, and what to do instead.
var refusedFlags = map[string][2]string{
	"window":          {"b", "hotline leaves the sizes of socket buffers to the system"},
	"ciphers":         {"Z", "hotline uses the cipher suites that Go chooses"},
	"table":           {"x", "use --html for a page"},
	"as-table":        {"w", "use --html for a page"},
	"row":             {"y", "use --html for a page"},
	"proxy-header":    {"", "use -P for a proxy's password"},
	"resolvers":       {"", "hotline asks the system's resolver; use --connect-to to choose an address"},
	"prometheus-addr": {"", "use --output to follow a run"},
}

func (f *peerFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.gnuplot, "gnuplot", "g", "", "write each request's times to `file`, separated by tabs, as ab does")
	flags.StringVarP(&f.local, "laddr", "B", "", "connect from this local IP `address`")
	flags.StringArrayVar(&f.connectTo, "connect-to", nil, "connect elsewhere for a server, as in `host:port:other:port`; may be repeated")

	flags.BoolVarP(&f.ab.VaryingLength, "varying-length", "l", false, "")
	flags.BoolVarP(&f.ab.NoConfidence, "no-confidence", "S", false, "")
	flags.BoolVarP(&f.ab.NoPercentiles, "no-percentiles", "d", false, "")
	flags.IntVarP(&f.verbosity, "verbosity", "v", 0, "")
	flags.StringVarP(&f.clientCert, "client-cert", "E", "", "")
	flags.StringVarP(&f.proxyAuth, "proxy-auth", "P", "", "")
	flags.StringVarP(&f.protocol, "protocol", "f", "", "")
	flags.BoolVar(&f.resumesSessions, "session-tickets", false, "")

	// These are other names for -c, or ask for what hotline does anyway.
	flags.BoolP("keep-going", "r", false, "")
	flags.StringVar(&f.maxBody, "max-body", "0", "")
	flags.StringVar(&f.dnsTTL, "dns-ttl", "0", "")
	for _, name := range []string{"max-workers", "max-connections", "workers", "connections"} {
		flags.Int(name, 0, "")
	}
	for name, refused := range refusedFlags {
		flags.StringP(name, refused[0], "", "")
	}
	flags.Lookup("as-table").NoOptDefVal = "true"
}

var (
	byteSize    = regexp.MustCompile(`(?i)^(-1|\d+ *([kmgtpe]b?|b|(kilo|mega|giga|tera|peta)?(bytes?)?))$`)
	addressPair = regexp.MustCompile(`^((?:\[[^]]+\]|[^:]+):\d+):((?:\[[^]]+\]|[^:]+):\d+)$`)
	tlsVersions = map[string]uint16{"TLS1": tls.VersionTLS10, "TLS1.1": tls.VersionTLS11, "TLS1.2": tls.VersionTLS12, "TLS1.3": tls.VersionTLS13, "ALL": 0}
)

// apply completes options that have their proxy and their TLS. It adds a note for a flag that does less than it does elsewhere.
func (f *peerFlags) apply(cmd *cobra.Command, o *load.Options, notes *[]string) error {
	for _, name := range slices.Sorted(maps.Keys(refusedFlags)) {
		if refused := refusedFlags[name]; cmd.Flags().Changed(name) && refused[0] != "" {
			return fmt.Errorf("ab's -%s is not supported\n%s", refused[0], refused[1])
		} else if cmd.Flags().Changed(name) {
			return fmt.Errorf("vegeta's -%s is not supported\n%s", name, refused[1])
		}
	}
	if !byteSize.MatchString(strings.TrimSpace(f.maxBody)) {
		return errors.New("--max-body takes a size such as 1MB, or -1")
	}
	if f.verbosity > 1 {
		*notes = append(*notes, "hotline prints no headers, whatever -v says. --output gives the status of each request.")
	}
	if ttl, err := time.ParseDuration(f.dnsTTL); err != nil && f.dnsTTL != "-1" {
		return errors.New("--dns-ttl takes a time such as 30s, or -1")
	} else if ttl != 0 || err != nil {
		*notes = append(*notes, "hotline looks a name up once, whatever --dns-ttl says.")
	}
	if o.KeepsTimings = f.gnuplot != ""; f.resumesSessions {
		o.TLS.ClientSessionCache = tls.NewLRUClientSessionCache(0)
	}
	if f.protocol != "" {
		version, isKnown := tlsVersions[strings.ToUpper(f.protocol)]
		if !isKnown {
			return errors.New("-f takes TLS1, TLS1.1, TLS1.2, TLS1.3 or ALL")
		}
		o.TLS.MinVersion, o.TLS.MaxVersion = max(version, tls.VersionTLS10), version
	}
	if user, password, hasColon := strings.Cut(f.proxyAuth, ":"); f.proxyAuth != "" && (!hasColon || o.Proxy == nil) {
		return errors.New("-P takes user:password for the proxy that -X names")
	} else if hasColon {
		o.Proxy.User = url.UserPassword(user, password)
	}
	return f.applyAddresses(o)
}

func (f *peerFlags) applyAddresses(o *load.Options) error {
	switch ip, err := netip.ParseAddr(f.local); {
	case f.local == "" || ip.IsUnspecified():
	case err != nil || o.UnixSocket != "":
		return errors.New("--laddr takes an IP address of this machine, and cannot be used with --unix-socket")
	default:
		o.LocalAddress = net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, 0))
		probe, err := net.Listen("tcp", o.LocalAddress.String()) // a later failure would look like a want of ports
		if err != nil {
			return fmt.Errorf("--laddr %s is not an address of this machine", ip)
		}
		probe.Close()
	}
	for _, pair := range f.connectTo {
		m := addressPair.FindStringSubmatch(strings.ToLower(pair))
		if m == nil || o.ConnectTo[m[1]] != "" {
			return errors.New("--connect-to takes host:port:other:port, once for each server")
		} else if o.ConnectTo == nil {
			o.ConnectTo = make(map[string]string)
		}
		o.ConnectTo[m[1]] = m[2]
	}
	return nil
}

// checkConnectTo refuses servers that no request is for. The load would go to the very one that was to be spared.
func checkConnectTo(o load.Options) error {
	unused := maps.Clone(o.ConnectTo)
	if len(unused) == 0 || o.Redirects > 0 {
		return nil
	}
	for request := range o.Requests.All() {
		delete(unused, strings.ToLower(traffic.Address(cmp.Or(o.Proxy, request.URL))))
	}
	if len(unused) < len(o.ConnectTo) {
		return nil
	}
	return fmt.Errorf("--connect-to is for %s, and no target has that host and port\nthe first has %s",
		slices.Sorted(maps.Keys(unused))[0], traffic.Address(cmp.Or(o.Proxy, o.Requests.At(0).URL)))
}
