package safety

import (
	"go/types"
	"slices"
	"strings"

	"github.com/hotline/hotline/internal/judge/differential/reach"
)

// This file lists what of the standard library can reach neither the file
// system, nor a process, nor the network, except through a reader or a writer
// that it is given. Whatever is not listed is taken to.

// vettedPackages are harmless throughout, with the packages below those that end in "/".
var vettedPackages = strings.Fields(`archive/tar bufio bytes cmp compress/ container/ context crypto crypto/aes crypto/cipher
	crypto/ed25519 crypto/hmac crypto/md5 crypto/rand crypto/sha1 crypto/sha256 crypto/sha3 crypto/sha512 crypto/subtle
	database/sql/driver encoding encoding/ errors go/ast go/constant go/format go/printer go/scanner go/token hash hash/ html
	image image/ index/suffixarray io iter maps math math/ mime/quotedprintable net/mail net/netip net/url path reflect
	regexp regexp/ slices sort strconv strings structs sync sync/ text/scanner text/tabwriter text/template/parse
	unicode unicode/ unique unsafe weak`)

// vettedExcept are harmless but for the names with these prefixes.
var vettedExcept = map[string][]string{
	"fmt":           {"Scan"},
	"time":          {"LoadLocation"}, // which is harmless with a constant name
	"text/template": {"ParseF", "ParseGlob"},
	"html/template": {"ParseF", "ParseGlob"},
	"log":           {"SetOutput"},
	"log/slog":      {"SetDefault"},
}

// vettedNames are the harmless parts of other packages. "T." stands for all methods of T.
var vettedNames = map[string]string{
	"io/ioutil":     "Discard NopCloser ReadAll",
	"io/fs":         "FileMode. PathError. ValidPath",
	"mime":          "FormatMediaType ParseMediaType",
	"net":           "CIDRMask HardwareAddr. IP. IPMask. IPNet. IPv4 JoinHostPort ParseCIDR ParseIP ParseMAC SplitHostPort",
	"net/textproto": "CanonicalMIMEHeaderKey MIMEHeader. TrimBytes TrimString",
	"os":            "Exit Expand ExpandEnv Getenv Getpid IsExist IsNotExist IsPathSeparator LookupEnv Stderr Stdout",
	"path/filepath": "Base Clean Dir Ext FromSlash IsAbs IsLocal Join Match Rel Split SplitList ToSlash VolumeName",
	"runtime":       "Caller Callers CallersFrames Frames. Func. FuncForPC GC GOMAXPROCS Gosched KeepAlive NumCPU NumGoroutine SetFinalizer Stack Version",
	"runtime/debug": "Stack",
	"net/http": `CanonicalHeaderKey Cookie. DetectContentType Error HandlerFunc. Header. MaxBytesHandler MaxBytesReader
		NewRequest NewRequestWithContext NewServeMux NoBody NotFound NotFoundHandler ParseTime Redirect RedirectHandler
		Request.AddCookie Request.BasicAuth Request.Clone Request.Context Request.Cookie Request.Cookies Request.FormValue
		Request.ParseForm Request.PathValue Request.PostFormValue Request.ProtoAtLeast Request.Referer Request.SetBasicAuth
		Request.SetPathValue Request.UserAgent Request.WithContext ServeMux. SetCookie StatusText StripPrefix TimeoutHandler`,
	"net/http/httptest": "NewRecorder NewRequest ResponseRecorder.",
}

// isVetted reports whether a function, method or variable of the standard
// library is harmless.
func isVetted(obj types.Object) bool {
	if obj.Pkg() == nil {
		return true
	}
	path, name := obj.Pkg().Path(), obj.Name()
	if slices.ContainsFunc(vettedPackages, func(p string) bool { return p == path || strings.HasSuffix(p, "/") && strings.HasPrefix(path, p) }) {
		return name != "AddFS"
	}
	if unvetted, ok := vettedExcept[path]; ok {
		return !slices.ContainsFunc(unvetted, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	names := strings.Fields(vettedNames[path])
	if fn, ok := obj.(*types.Func); ok && fn.Signature().Recv() != nil {
		receiver := reach.Named(fn.Signature().Recv().Type())
		return receiver != nil && (slices.Contains(names, receiver.Obj().Name()+".") || slices.Contains(names, receiver.Obj().Name()+"."+name))
	}
	return slices.Contains(names, name)
}

// implicitMethods are those that vetted code, or a worker, may call on a
// value that it is handed.
var implicitMethods = strings.Fields(`AppendBinary AppendText As Error Flush Format GobDecode GobEncode GoString Header Is IsZero
	Len Less LogValue MarshalBinary MarshalJSON MarshalText MarshalXML MarshalXMLAttr Pop Push Read ReadAt ReadByte ReadFrom
	ReadRune Scan Seek ServeHTTP String Swap UnmarshalBinary UnmarshalJSON UnmarshalText UnmarshalXML UnmarshalXMLAttr
	Unwrap Value Write WriteAt WriteByte WriteHeader WriteString WriteTo`)

// callsAnyMethod reports whether a vetted function can call any exported
// method of a value, by reflection.
func callsAnyMethod(fn *types.Func) bool {
	path := fn.Pkg().Path()
	return path == "reflect" && strings.HasPrefix(fn.Name(), "Method") || strings.HasSuffix(path, "/template") && strings.HasPrefix(fn.Name(), "Execute")
}
