//go:build linux && (amd64 || arm64)

package launcher

import (
	"errors"
	"syscall"
	"unsafe"
)

// landlockVersion is the first that keeps signals in.
const landlockVersion = 6

// Sets of Landlock's rights to files.
const (
	allRights = ioctlDevice<<1 - 1 // of landlockVersion
	// fileRights are those that a rule for a single file may have.
	fileRights    = execute | readFile | writeFile | truncate | ioctlDevice
	readRights    = execute | readFile | readDir
	scratchRights = allRights &^ (makeCharDevice | makeBlockDevice | ioctlDevice)
)

// systemPaths may be read by every confined process.
var systemPaths = []string{
	"/bin", "/usr/bin", "/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/nix/store",
	"/etc/ld.so.cache", "/etc/localtime", "/usr/share/zoneinfo",
	"/dev/zero", "/dev/random", "/dev/urandom",
	"/proc/self", "/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage",
}

// restrictPaths also keeps the thread from signalling or inspecting processes that do not descend from it.
func restrictPaths(plan Plan) error {
	version, _, errno := syscall.Syscall(sysCreateRuleset, 0, 0, askVersion)
	if errno != 0 {
		return during("the kernel does not offer it", errno)
	}
	if version < landlockVersion {
		return errors.New("the version of Linux 6.12 or later is needed")
	}
	attr := rulesetAttr{files: allRights, scoped: scopeSignals | scopeAbstractSockets}
	ruleset, _, errno := syscall.Syscall(sysCreateRuleset, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	for rights, paths := range map[uint64][]string{
		scratchRights:        {plan.Scratch},
		readRights:           append(append([]string{plan.Path}, systemPaths...), plan.Readable...),
		readFile | writeFile: {"/dev/null"},
		// So that descendants, whose ids are not known yet, can list /proc/self/fd.
		readDir: {"/proc"},
	} {
		for _, path := range paths {
			if err := allow(ruleset, path, rights); err != nil {
				return during(path, err)
			}
		}
	}
	if _, _, errno := syscall.Syscall(sysRestrictSelf, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allow grants rights to a file, or to all below a folder. It passes over a path that is out of reach anyway.
func allow(ruleset uintptr, path string, rights uint64) error {
	fd, err := syscall.Open(path, openPath|syscall.O_CLOEXEC, 0)
	if err == syscall.ENOENT || err == syscall.EACCES {
		return nil
	} else if err != nil {
		return err
	}
	defer syscall.Close(fd)
	var stat syscall.Stat_t
	if err := syscall.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&syscall.S_IFMT != syscall.S_IFDIR {
		rights &= fileRights
	}
	rule := pathBeneathAttr{rights, int32(fd)}
	if _, _, errno := syscall.Syscall6(sysAddRule, ruleset, pathBeneath, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
