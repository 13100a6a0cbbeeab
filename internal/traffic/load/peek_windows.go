package load

import (
	"net"
	"time"
)

// A peeker cannot look at a socket on Windows without waiting, so it goes by age.
type peeker struct{}

func newPeeker(net.Conn) *peeker { return nil }

// isQuiet reports whether the connection is too fresh for a server to have closed it as idle.
func (*peeker) isQuiet(idle time.Duration) bool { return idle < 500*time.Millisecond }
