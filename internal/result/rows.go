package result

// IsTime includes the CPU of a request, which is what decides how much a service can serve.
func (r Row) IsTime() bool {
	return r.Unit == UnitTime || r.PerRequest && r.Unit == UnitCPU
}

// IsMemory reports whether a row is of bytes, allocations or peak memory.
func (r Row) IsMemory() bool {
	return r.Unit == UnitBytes || r.Unit == UnitAllocs || r.Unit == UnitPeak
}
