//go:build linux && (amd64 || arm64)

package sandbox

import (
	"encoding/binary"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// encodedFilter is the filter as the kernel reads it.
var encodedFilter = sync.OnceValue(func() []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, filter()) // its type has a fixed size
	return data
})

// Offsets in the kernel's struct seccomp_data. That of an argument gives its low half, which is all that limitedCalls use.
const callOffset, architectureOffset, argsOffset = 0, 4, 16

// filter compiles the lists of calls to BPF.
func filter() []unix.SockFilter {
	allow, unknown := answer(unix.SECCOMP_RET_ALLOW), refuse(unix.ENOSYS)
	code := []unix.SockFilter{load(architectureOffset), jump(unix.BPF_JEQ, architecture, 1, 0), unknown, load(callOffset)}
	code = append(code, ifAmong(slices.Concat(freeCalls, ownFreeCalls), allow)...)
	for _, c := range limitedCalls {
		check := slices.Concat(
			[]unix.SockFilter{load(argsOffset + 8*c.arg), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: c.mask}},
			ifAmong(c.values, allow),
			[]unix.SockFilter{refuse(c.otherwise)})
		code = append(append(code, jump(unix.BPF_JEQ, c.call, 0, len(check))), check...)
	}
	for _, r := range refusedCalls {
		code = append(code, ifAmong(r.calls, refuse(r.errno))...)
	}
	var forWarden []uint32
	for _, c := range slices.Concat(attributeCalls, ownAttributeCalls) {
		forWarden = append(forWarden, c.call)
	}
	return append(append(code, ifAmong(forWarden, answer(unix.SECCOMP_RET_USER_NOTIF))...), unknown)
}

// ifAmong ends with verdict if the loaded value is one of values, and otherwise goes on.
// It tests runs of values at once, since the time to install a filter grows with its length.
func ifAmong(values []uint32, verdict unix.SockFilter) (code []unix.SockFilter) {
	values = slices.Sorted(slices.Values(values))
	for len(values) > 0 {
		n := 1
		for n < len(values) && values[n] == values[n-1]+1 {
			n++
		}
		if n == 1 {
			code = append(code, jump(unix.BPF_JEQ, values[0], 0, 1), verdict)
		} else {
			code = append(code, jump(unix.BPF_JGT, values[n-1], 2, 0), jump(unix.BPF_JGE, values[0], 0, 1), verdict)
		}
		values = values[n:]
	}
	return code
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func jump(test uint16, value uint32, skipIfTrue, skipIfFalse int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: uint8(skipIfTrue), Jf: uint8(skipIfFalse)}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func refuse(errno unix.Errno) unix.SockFilter { return answer(unix.SECCOMP_RET_ERRNO | uint32(errno)) }
