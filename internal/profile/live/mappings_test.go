package live

import "testing"

func TestResidentBesideTheHeap(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 08:01 12 /tmp/a-b
Rss:                 100 kB
c000000000-c000400000 rw-p 00000000 00:00 0
Rss:                4000 kB
VmFlags: rd wr
c000400000-c000800000 rw-p 00000000 00:00 0 [anon: Go: heap]
Rss:                2000 kB
c000800000-c004000000 ---p 00000000 00:00 0
Rss:                   0 kB
7f0000000000-7f0000100000 rw-p 00000000 00:00 0
Rss:                  28 kB
`
	for object, want := range map[uint64]int64{0xc000000010: 128 << 10, 0xc000400010: 128 << 10, 0: 0} {
		if got := residentBeside(smaps, object); got != want {
			t.Errorf("with an object at %#x: %d", object, got)
		}
	}
}
