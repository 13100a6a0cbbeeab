package stdfacts

import "strings"

var (
	// These have no effects, and neither keep their arguments nor return a part of them.
	ReadingFunctions = strings.Fields(`len cap strings.Join slices.Contains slices.Index slices.Equal slices.BinarySearch
		sort.SearchInts sort.SearchStrings sort.SearchFloat64s bytes.Equal bytes.Contains bytes.Compare bytes.Count
		bytes.HasPrefix bytes.HasSuffix bytes.Index bytes.IndexByte bytes.LastIndex bytes.EqualFold bytes.ToLower bytes.ToUpper
		bytes.ContainsAny bytes.ContainsRune bytes.IndexAny bytes.LastIndexByte encoding/hex.EncodeToString unicode/utf8.Valid unicode/utf8.RuneCount
		(*regexp.Regexp).Match`)
	WriteContracts = []string{"(*bytes.Buffer).Write", "(*strings.Builder).Write", "(io.Writer).Write", "(net/http.ResponseWriter).Write", "(net.Conn).Write", "(*bufio.Writer).Write", "(*os.File).Write"}
	ReadingMethods = []string{
		"(*regexp.Regexp).Find", "(*regexp.Regexp).Match", "(*regexp.Regexp).Replace", "(*regexp.Regexp).Split",
		"(*regexp.Regexp).Expand", "(*regexp.Regexp).String", "(*regexp.Regexp).NumSubexp", "(*regexp.Regexp).SubexpIndex",
		"(*regexp.Regexp).LiteralPrefix", "(*strings.Replacer).",
		"(*text/template.Template).Execute", "(*text/template.Template).Name",
		"(*html/template.Template).Execute", "(*html/template.Template).Name",
	}
)

// These treat a nil slice as an empty one, and return no part of it.
var NilBlindFunctions = strings.Fields(`copy sort.Strings sort.Ints sort.Float64s sort.Slice sort.SliceStable
	slices.Sort slices.SortFunc slices.SortStableFunc slices.Reverse slices.Max slices.Min slices.ContainsFunc slices.IndexFunc`)
