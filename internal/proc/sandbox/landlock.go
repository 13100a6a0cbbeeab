//go:build linux && (amd64 || arm64)

package sandbox

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// landlockVersion is the first that keeps signals in.
const landlockVersion = 6

// Sets of Landlock's rights to files.
const (
	allRights = unix.LANDLOCK_ACCESS_FS_IOCTL_DEV<<1 - 1 // of landlockVersion
	// fileRights are those that a rule for a single file may have.
	fileRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	readRights    = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	nullRights    = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE
	scratchRights = allRights &^ (unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV)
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
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return during("the kernel does not offer it", errno)
	}
	if version < landlockVersion {
		return errors.New("the version of Linux 6.12 or later is needed")
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: allRights, Scoped: unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET}
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	for rights, paths := range map[uint64][]string{
		scratchRights: {plan.Scratch},
		readRights:    slices.Concat(systemPaths, plan.Readable, []string{plan.Path}),
		nullRights:    {"/dev/null"},
		// So that descendants, whose ids are not known yet, can list /proc/self/fd.
		unix.LANDLOCK_ACCESS_FS_READ_DIR: {"/proc"},
	} {
		for _, path := range paths {
			if err := allow(ruleset, path, rights); err != nil {
				return during(path, err)
			}
		}
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// allow grants rights to a file, or to all below a folder. It passes over a path that is out of reach anyway.
func allow(ruleset uintptr, path string, rights uint64) error {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == unix.ENOENT || err == unix.EACCES {
		return nil
	} else if err != nil {
		return err
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights, Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}
