//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An attributeCall changes the mode, owner or times of a file.
type attributeCall struct {
	call   uint32
	change change
	// The places of its arguments, counted from 1. It lacks those that are 0.
	fd, path, value, flags int
	noFollow               bool
}

type change int

const (
	setMode change = iota
	setOwner
	setTimes
	setMicroTimes
)

const ownFiles = "/proc/self/fd/"

// changeAttribute carries out a request, if its file is in scratch. It acts on the very file
// that it checked: were the call let through instead, the path could change in between.
func changeAttribute(listener int, r *request, scratch string) error {
	calls := slices.Concat(attributeCalls, ownAttributeCalls)
	i := slices.IndexFunc(calls, func(c attributeCall) bool { return c.call == r.call })
	if i < 0 {
		return unix.ENOSYS
	}
	c := calls[i]
	file, err := c.open(r)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	if !isInside(file, scratch) {
		return unix.EPERM
	}
	values := r.args[c.value-1:]
	var times []unix.Timespec // nil means now
	if (c.change == setTimes || c.change == setMicroTimes) && values[0] != 0 {
		if times, err = r.readTimes(values[0], c.change == setMicroTimes); err != nil {
			return err
		}
	}
	if err := r.checkWaiting(listener); err != nil {
		return err
	}
	switch c.change {
	case setMode:
		return unix.Chmod(ownFiles+strconv.Itoa(file), uint32(values[0]))
	case setOwner:
		uid, gid := int(int32(values[0])), int(int32(values[1]))
		if uid != -1 && uid != unix.Geteuid() || gid != -1 && gid != unix.Getegid() {
			return unix.EPERM // or it would borrow the Warden's privileges
		}
		return unix.Fchownat(file, "", uid, gid, unix.AT_EMPTY_PATH)
	default:
		return unix.UtimesNanoAt(file, "", times, unix.AT_EMPTY_PATH)
	}
}

// open finds the file that a request names, as its thread would.
func (c attributeCall) open(r *request) (file int, err error) {
	fd, flags := int32(unix.AT_FDCWD), uint64(0)
	if c.fd > 0 {
		fd = int32(r.args[c.fd-1])
	}
	if c.flags > 0 {
		flags = r.args[c.flags-1]
	}
	var path string
	if c.path > 0 && r.args[c.path-1] != 0 {
		if path, err = r.readPath(r.args[c.path-1]); err != nil {
			return 0, err
		}
		if path == "" && flags&unix.AT_EMPTY_PATH == 0 {
			return 0, unix.ENOENT
		}
	} else if fd == unix.AT_FDCWD {
		return 0, unix.EFAULT
	}
	if name, ok := strings.CutPrefix(path, ownFiles); ok { // how libraries name an open file
		if n, err := strconv.ParseUint(name, 10, 31); err == nil {
			fd, path = int32(n), ""
		}
	}

	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS} // those would be the Warden's
	if c.noFollow || flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how.Flags |= unix.O_NOFOLLOW
	}
	if strings.HasPrefix(path, "/") {
		return unix.Openat2(unix.AT_FDCWD, path, &how)
	}
	start := "cwd"
	if fd != unix.AT_FDCWD {
		start = "fd/" + strconv.Itoa(int(fd))
	}
	base, err := unix.Open(r.procPath(start), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == unix.ENOENT {
		return 0, unix.EBADF
	} else if err != nil || path == "" {
		return base, err
	}
	defer unix.Close(base)
	return unix.Openat2(base, path, &how)
}

// isInside is true for good, since Landlock lets nothing be moved or linked into or out of scratch.
func isInside(file int, scratch string) bool {
	var buf [unix.PathMax]byte
	n, err := unix.Readlink(ownFiles+strconv.Itoa(file), buf[:])
	return err == nil && strings.HasPrefix(string(buf[:n])+"/", scratch+"/")
}

func (r *request) procPath(name string) string {
	return "/proc/" + strconv.Itoa(int(r.thread)) + "/" + name
}

// read returns as much of the thread's memory as is mapped, up to the length of buf.
func (r *request) read(address uint64, buf []byte) ([]byte, error) {
	memory, err := unix.Open(r.procPath("mem"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(memory)
	n, err := unix.Pread(memory, buf, int64(address))
	if err != nil {
		return nil, unix.EFAULT
	}
	return buf[:n], nil
}

func (r *request) readPath(address uint64) (string, error) {
	data, err := r.read(address, make([]byte, unix.PathMax))
	if err != nil {
		return "", err
	}
	path, _, isWhole := bytes.Cut(data, []byte{0})
	if !isWhole {
		return "", unix.ENAMETOOLONG
	}
	return string(path), nil
}

func (r *request) readTimes(address uint64, inMicroseconds bool) ([]unix.Timespec, error) {
	var times [2]unix.Timespec // a Timeval has the same layout
	buf := unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times))
	if data, err := r.read(address, buf); err != nil {
		return nil, err
	} else if len(data) < len(buf) {
		return nil, unix.EFAULT
	}
	if inMicroseconds {
		times[0].Nsec *= 1000
		times[1].Nsec *= 1000
	}
	return times[:], nil
}
