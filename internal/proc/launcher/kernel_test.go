//go:build linux && (amd64 || arm64)

package launcher

import (
	"testing"

	"golang.org/x/sys/unix"
)

func TestConstantsAreTheKernels(t *testing.T) {
	for i, c := range []struct{ got, want uintptr }{
		{sysCloseRange, unix.SYS_CLOSE_RANGE},
		{sysCreateRuleset, unix.SYS_LANDLOCK_CREATE_RULESET},
		{sysAddRule, unix.SYS_LANDLOCK_ADD_RULE},
		{sysRestrictSelf, unix.SYS_LANDLOCK_RESTRICT_SELF},
		{openPath, unix.O_PATH},
		{closeOnExec, unix.CLOSE_RANGE_CLOEXEC},
		{setNoNewPrivs, unix.PR_SET_NO_NEW_PRIVS},
		{capabilityVersion, unix.LINUX_CAPABILITY_VERSION_3},
		{setFilter, unix.SECCOMP_SET_MODE_FILTER},
		{newListener, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER},
		{waitKillable, unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV},
		{askVersion, unix.LANDLOCK_CREATE_RULESET_VERSION},
		{pathBeneath, unix.LANDLOCK_RULE_PATH_BENEATH},
		{scopeAbstractSockets, unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET},
		{scopeSignals, unix.LANDLOCK_SCOPE_SIGNAL},
		{execute, unix.LANDLOCK_ACCESS_FS_EXECUTE},
		{writeFile, unix.LANDLOCK_ACCESS_FS_WRITE_FILE},
		{readFile, unix.LANDLOCK_ACCESS_FS_READ_FILE},
		{readDir, unix.LANDLOCK_ACCESS_FS_READ_DIR},
		{makeCharDevice, unix.LANDLOCK_ACCESS_FS_MAKE_CHAR},
		{makeBlockDevice, unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK},
		{truncate, unix.LANDLOCK_ACCESS_FS_TRUNCATE},
		{ioctlDevice, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV},
		{sysSeccomp(), unix.SYS_SECCOMP},
	} {
		if c.got != c.want {
			t.Errorf("constant %d is %#x, want %#x", i, c.got, c.want)
		}
	}
}
