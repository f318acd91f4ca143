package protobuf

import (
	"embed"
	"io/fs"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoregistry"

	// Each of these adds a file of google/type to protoregistry.GlobalFiles.
	_ "google.golang.org/genproto/googleapis/type/calendarperiod"
	_ "google.golang.org/genproto/googleapis/type/color"
	_ "google.golang.org/genproto/googleapis/type/date"
	_ "google.golang.org/genproto/googleapis/type/datetime"
	_ "google.golang.org/genproto/googleapis/type/dayofweek"
	_ "google.golang.org/genproto/googleapis/type/decimal"
	_ "google.golang.org/genproto/googleapis/type/expr"
	_ "google.golang.org/genproto/googleapis/type/fraction"
	_ "google.golang.org/genproto/googleapis/type/interval"
	_ "google.golang.org/genproto/googleapis/type/latlng"
	_ "google.golang.org/genproto/googleapis/type/localized_text"
	_ "google.golang.org/genproto/googleapis/type/money"
	_ "google.golang.org/genproto/googleapis/type/month"
	_ "google.golang.org/genproto/googleapis/type/phone_number"
	_ "google.golang.org/genproto/googleapis/type/postaladdress"
	_ "google.golang.org/genproto/googleapis/type/quaternion"
	_ "google.golang.org/genproto/googleapis/type/timeofday"
)

//go:embed known
var confluentFiles embed.FS

const (
	standardFolder = "google/protobuf/"
	metaFile       = "confluent/meta.proto"
)

// googleFiles has the files that are linked into the program, and those that come with protoc.
var googleFiles = protocompile.WithStandardImports(protocompile.ResolverFunc(func(name string) (protocompile.SearchResult, error) {
	file, err := protoregistry.GlobalFiles.FindFileByPath(name)
	return protocompile.SearchResult{Desc: file}, err
}))

// wellKnown finds one of the files that Kafka's serializers import without a reference.
func wellKnown(name string) (found protocompile.SearchResult, known bool) {
	if strings.HasPrefix(name, standardFolder) || strings.HasPrefix(name, "google/type/") {
		found, err := googleFiles.FindFileByPath(name)
		return found, err == nil
	}
	text, err := fs.ReadFile(confluentFiles, "known/"+name)
	return protocompile.SearchResult{Source: strings.NewReader(string(text))}, err == nil
}

// IsWellKnown reports whether a schema may import a file without a reference.
func IsWellKnown(name string) bool {
	_, known := wellKnown(name)
	return known
}
