package traffic

import (
	"os"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/traffic/ordinary"
)

// RedactArguments masks a program's arguments as the values of a request are, by the flag that each follows.
// The names of files stay.
func RedactArguments(args []string) []string { return forReplay.arguments(args) }

// ScrubArguments masks in text, such as a program's output, whatever RedactArguments would take from args.
func ScrubArguments(text string, args []string) string {
	found, m := secrets{}, forReplay
	m.found = found.add
	m.arguments(args)
	return found.scrub(text)
}

func (m masker) arguments(args []string) []string {
	masked, flag := slices.Clone(args), ""
	for i, arg := range args {
		name, value, hasValue := strings.Cut(arg, "=")
		switch isName := ordinary.Name(name) && !strings.Contains(name, "://"); {
		case isName && hasValue && !ordinary.IsCredential(flag, ""):
			masked[i], flag = name+"="+m.argument(strings.TrimLeft(name, "-"), value), ""
		case isName && !hasValue && strings.HasPrefix(arg, "-"):
			flag = strings.TrimLeft(arg, "-")
		default:
			masked[i], flag = m.argument(flag, arg), ""
		}
	}
	return masked
}

// argument masks the value of a flag or, if flag is empty, an argument that stands alone.
func (m masker) argument(flag, value string) string {
	if _, err := os.Stat(value); err == nil {
		return value
	} else if flag != "" && (ordinary.IsCredential(flag, value) || !strings.Contains(value, "/")) || strings.Contains(value, "://") {
		return m.value(flag, value)
	} else if m.use.Value("", value) || m.use.Segment("", value) { // such as a subcommand, or a file that is still to be written
		return value
	}
	return m.hide(flag, value)
}
