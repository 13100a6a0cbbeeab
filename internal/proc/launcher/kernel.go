//go:build linux && (amd64 || arm64)

package launcher

import "runtime"

// What package syscall lacks of the kernel's interface.
const (
	sysCloseRange    = 436
	sysCreateRuleset = 444
	sysAddRule       = 445
	sysRestrictSelf  = 446

	openPath          = 0x200000
	closeOnExec       = 4
	setNoNewPrivs     = 38
	capabilityVersion = 0x20080522

	setFilter    = 1
	newListener  = 1 << 3
	waitKillable = 1 << 5

	askVersion           = 1
	pathBeneath          = 1
	scopeAbstractSockets = 1 << 0
	scopeSignals         = 1 << 1

	execute         = 1 << 0
	writeFile       = 1 << 1
	readFile        = 1 << 2
	readDir         = 1 << 3
	makeCharDevice  = 1 << 6
	makeBlockDevice = 1 << 11
	truncate        = 1 << 14
	ioctlDevice     = 1 << 15
)

func sysSeccomp() uintptr {
	if runtime.GOARCH == "arm64" {
		return 277
	}
	return 317
}

type rulesetAttr struct{ files, network, scoped uint64 }

type pathBeneathAttr struct {
	rights uint64
	fd     int32
}
