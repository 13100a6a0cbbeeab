package sandbox

import "golang.org/x/sys/unix"

const architecture = unix.AUDIT_ARCH_AARCH64

// This architecture adds nothing to the lists in calls.go.
var (
	ownFreeCalls      []uint32
	ownAttributeCalls []attributeCall
)
