//go:build linux && (amd64 || arm64)

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline/hotline/internal/proc/launcher"
)

// A Warden starts one confined process through its launcher, answers the calls that
// the kernel cannot judge, and sees to it that no descendant outlives the Warden.
type Warden struct {
	plan    launcher.Plan
	channel int
	held    []int         // files to close at the end
	served  chan struct{} // closed once no confined process is left
}

// exitGrace is how long Close waits for killed processes, which may be stuck in the kernel.
const exitGrace = 2 * time.Second

// NewWarden sets the plan's filter. It also returns a socket, which the caller must pass to the launcher as its file 3, and then close.
func NewWarden(plan launcher.Plan) (w *Warden, socket int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, 0, fmt.Errorf("socketpair: %w", err)
	}
	plan.Filter = encodedFilter()
	return &Warden{plan: plan, channel: pair[0], held: []int{pair[0]}}, pair[1], nil
}

// Launch returns once the launcher, which must lead a process group, has become the confined program.
func (w *Warden) Launch(pid int) error {
	if err := w.tie(pid); err != nil {
		return fmt.Errorf("tying the process to its parent: %w", err)
	}
	// Landlock's rule for /proc/self is for an inode, which procfs would replace once it leaves the cache.
	entries, err := unix.Open("/proc/"+strconv.Itoa(pid), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("opening /proc: %w", err)
	}
	w.held = append(w.held, entries)
	if err := w.sendPlan(); err != nil {
		return err
	}
	listener, err := w.receiveListener()
	if err != nil {
		return err
	}
	w.served = make(chan struct{})
	go func() {
		defer close(w.served)
		defer unix.Close(listener)
		serve(listener, w.plan.Scratch)
	}()
	return w.complaint(nil) // exec closes the socket
}

// Close kills all confined processes, and waits until they are gone.
func (w *Warden) Close() {
	for _, fd := range w.held {
		unix.Close(fd)
	}
	if w.served != nil {
		select {
		case <-w.served:
		case <-time.After(exitGrace):
		}
	}
}

// tie has the kernel kill a process group when the Warden's files are closed, as they are even if its process is killed.
// When one end of a pipe is closed, the owner of the other gets a signal. Either end may be the first.
func (w *Warden) tie(group int) error {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return err
	}
	w.held = append(w.held, ends[:]...)
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, -group}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			if _, err := unix.FcntlInt(uintptr(end), setting[0], setting[1]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Warden) sendPlan() error {
	data, err := w.plan.Encode()
	if err != nil {
		return err
	}
	for len(data) > 0 {
		if n, err := unix.SendmsgN(w.channel, data, nil, nil, unix.MSG_NOSIGNAL); err == nil {
			data = data[n:]
		} else if err != unix.EINTR {
			return fmt.Errorf("sending the plan: %w", err)
		}
	}
	return unix.Shutdown(w.channel, unix.SHUT_WR)
}

func (w *Warden) receiveListener() (int, error) {
	first, control := make([]byte, 1), make([]byte, unix.CmsgSpace(4))
	n, controlLen, _, _, err := unix.Recvmsg(w.channel, first, control, unix.MSG_CMSG_CLOEXEC)
	if err == unix.EINTR {
		return w.receiveListener()
	} else if err != nil {
		return 0, fmt.Errorf("hearing from the launcher: %w", err)
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlLen]); len(messages) == 1 {
		if files, _ := unix.ParseUnixRights(&messages[0]); len(files) == 1 {
			return files[0], nil
		}
	}
	return 0, cmp.Or(w.complaint(first[:n]), errors.New("the launcher ended early"))
}

// complaint returns what else the launcher says, if anything. The caller has read start of it.
func (w *Warden) complaint(start []byte) error {
	rest, err := launcher.ReadAll(w.channel)
	if text := string(start) + string(rest); text != "" {
		return errors.New(text)
	}
	return err
}
