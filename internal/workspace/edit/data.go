package edit

import (
	"crypto/sha256"
	"maps"
	"os"
	"slices"
)

// Data remembers files that a snapshot does not hold, such as the inputs of tests, to tell later whether they were edited.
// A file that is written again with the same contents, as tests do, is not.
type Data map[string]dataFile

type dataFile struct {
	stamp  stamp
	digest digest // zero if there was no room to read it
}

// Remember reads up to 32 MB of the files. Of the rest, it can see only a change in size.
func Remember(paths []string) Data {
	const perFile = 4 << 10
	data, room := make(Data), int64(32<<20)
	for _, path := range paths {
		file := dataFile{stamp: stampOf(path)}
		if cost := file.stamp.size + perFile; cost <= room {
			file.digest, room = digestOnDisk(path), room-cost
		}
		data[path] = file
	}
	return data
}

func digestOnDisk(path string) digest {
	content, err := os.ReadFile(path)
	if err != nil {
		return digest{}
	}
	return sha256.Sum256(content)
}

// Edited returns the files that now have other contents, or are gone.
func (d Data) Edited() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d)), func(path string) bool {
		then, now := d[path], stampOf(path)
		return now == then.stamp || now.size == then.stamp.size && (then.digest == digest{} || then.digest == digestOnDisk(path))
	})
}
