package edit

// changeTime is not known.
func changeTime(string) int64 { return 0 }
