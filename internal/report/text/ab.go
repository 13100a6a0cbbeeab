package text

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/hotline/hotline/internal/report"
	"github.com/hotline/hotline/internal/result"
	"github.com/hotline/hotline/internal/traffic"
)

// ABOptions are what ApacheBench prints that a result does not hold.
type ABOptions struct {
	Target        *url.URL
	VaryingLength bool // -l
	NoConfidence  bool // -S
	NoPercentiles bool // -d
}

// AB writes a load run as ApacheBench would, for the scripts that read its
// labels. What ab has no place for follows at the end.
func AB(w io.Writer, l *result.Load, o ABOptions) error {
	p, ab := new(printer), l.AB
	field := func(label, value string) { p.line(fmt.Sprintf("%-24s", label), report.Printable(value)) }
	count := func(label string, n int64, unit string) { field(label, fmt.Sprint(n, " ", unit)) }
	host, port, _ := net.SplitHostPort(traffic.Address(o.Target))
	p.line("Benchmarking ", report.Printable(host), " (be patient).....done\n\n")
	field("Server Software:", ab.Server)
	field("Server Hostname:", host)
	field("Server Port:", port)
	p.gap()
	field("Document Path:", traffic.RedactText(o.Target.RequestURI()))
	if o.VaryingLength {
		field("Document Length:", "Variable")
	} else {
		count("Document Length:", ab.DocumentLength, "bytes")
	}
	p.gap()

	seconds, failed := max(l.Duration+l.Wait, 1).Seconds(), l.StatusCodes["0"]
	count("Concurrency Level:", int64(l.Plan.Connections), "")
	field("Time taken for tests:", fmt.Sprintf("%.3f seconds", seconds))
	count("Complete requests:", l.Requests, "")
	count("Failed requests:", failed, "")
	if failed > 0 {
		f := l.Failures
		connect, receive := f[result.Refused]+f[result.Unreachable]+f[result.BadTLS], f[result.Reset]+f[result.Closed]+f[result.Truncated]
		fmt.Fprintf(p, "   (Connect: %d, Receive: %d, Length: 0, Exceptions: %d)\n", connect, receive, failed-connect-receive)
	}
	if ab.Non2xx > 0 {
		count("Non-2xx responses:", ab.Non2xx, "")
	}
	if l.Plan.KeepAlive {
		count("Keep-Alive requests:", ab.KeptAlive, "")
	}
	count("Total transferred:", ab.Received, "bytes")
	if l.BytesOut.Total > 0 {
		count("Total body sent:", ab.Sent, "")
	}
	count("HTML transferred:", l.BytesIn.Total, "bytes")
	each := 1000 * seconds / float64(max(l.Requests, 1))
	field("Requests per second:", fmt.Sprintf("%.2f [#/sec] (mean)", float64(l.Requests)/seconds))
	field("Time per request:", fmt.Sprintf("%.3f [ms] (mean)", each*float64(l.Plan.Connections)))
	field("Time per request:", fmt.Sprintf("%.3f [ms] (mean, across all concurrent requests)", each))
	kilobytes := func(n int64) float64 { return float64(n) / 1024 / seconds }
	field("Transfer rate:", fmt.Sprintf("%.2f [Kbytes/sec] received", kilobytes(ab.Received)))
	if l.BytesOut.Total > 0 {
		field("", fmt.Sprintf("%.2f kb/s sent", kilobytes(ab.Sent)))
		field("", fmt.Sprintf("%.2f kb/s total", kilobytes(ab.Sent+ab.Received)))
	}
	p.abTimes(l, o.NoConfidence)
	if l.Requests > 1 && !o.NoPercentiles {
		p.abPercentiles(l)
	}
	p.warnings(l.Warnings)
	p.spaced(report.Thresholds(l))
	_, err := io.WriteString(w, strings.TrimRight(p.String(), "\n")+"\n")
	return err
}

func milliseconds(d time.Duration) float64 { return 1000 * d.Seconds() }

func (p *printer) abTimes(l *result.Load, isBrief bool) {
	p.gap()
	p.line("Connection Times (ms)")
	if isBrief {
		p.line("              min   avg   max")
	} else {
		p.line("              min  mean[+/-sd] median   max")
	}
	for i, t := range []result.Phase{l.AB.Connect, l.AB.Processing, l.AB.Waiting, l.AB.Total} {
		name := []string{"Connect:", "Processing:", "Waiting:", "Total:"}[i]
		if isBrief {
			fmt.Fprintf(p, "%-12s%5.0f %5.0f %5.0f\n", name, milliseconds(t.Min), milliseconds(t.Mean), milliseconds(t.Max))
		} else {
			fmt.Fprintf(p, "%-12s%5.0f %4.0f %5.1f %6.0f %7.0f\n", name,
				milliseconds(t.Min), milliseconds(t.Mean), milliseconds(t.Deviation), milliseconds(t.Median), milliseconds(t.Max))
		}
	}
}

func (p *printer) abPercentiles(l *result.Load) {
	p.gap()
	p.line("Percentage of the requests served within a certain time (ms)")
	for _, percent := range []int{50, 66, 75, 80, 90, 95, 98, 99} {
		fmt.Fprintf(p, " %3d%%  %5.0f\n", percent, milliseconds(l.Percentiles[percent]))
	}
	fmt.Fprintf(p, " 100%%  %5.0f (longest request)\n", milliseconds(l.Latencies.Max))
}

// Percentiles writes the CSV file of ab's -e.
func Percentiles(w io.Writer, l *result.Load) error {
	p := new(printer)
	p.line("Percentage served,Time in ms")
	for percent, latency := range l.Percentiles {
		fmt.Fprintf(p, "%d,%.3f\n", percent, milliseconds(latency))
	}
	_, err := p.WriteTo(w)
	return err
}

// Timings writes the file of ab's -g. As there, the rows are sorted by their total time, which plots of it rely on.
func Timings(w io.Writer, l *result.Load) error {
	slices.SortFunc(l.Timings, func(a, b result.Timing) int { return cmp.Compare(a.Total, b.Total) })
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "starttime\tseconds\tctime\tdtime\tttime\twait")
	for _, t := range l.Timings {
		start := time.Unix(0, t.Start)
		fmt.Fprintf(out, "%s\t%d\t%.0f\t%.0f\t%.0f\t%.0f\n", start.Format("Mon Jan 02 15:04:05 2006"), start.Unix(),
			milliseconds(t.Connect), milliseconds(t.Total-t.Connect), milliseconds(t.Total), milliseconds(t.Waiting))
	}
	return out.Flush()
}
