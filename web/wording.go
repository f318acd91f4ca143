package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"countersign/approvals"
	"countersign/internal/avro"
	"countersign/internal/document"
	"countersign/internal/textcut"
	"countersign/registry"
)

// longestExcerpt keeps a page of the ledger light, though one entry can hold a whole catalog.
const longestExcerpt = 2000

var templateFuncs = template.FuncMap{
	"static":    func(name string) string { return home + "/static/" + name + "?v=" + staticVersion() },
	"ago":       ago,
	"stamp":     stamp,
	"size":      func(n int64) string { return humanize.Bytes(uint64(n)) },
	"figure":    humanize.Comma,
	"join":      strings.Join,
	"focus":     focus,
	"advice":    forReaders,
	"side":      sideText,
	"bare":      bare,
	"split":     strings.Split,
	"excerpt":   func(raw json.RawMessage) string { return textcut.Characters(indented(raw), longestExcerpt) },
	"following": func(n int) int { return n + 1 },
	"iso":       func(t time.Time) string { return t.UTC().Format(time.RFC3339) },
	"count":     count,
	"and_list":  func(words []string) string { return english.WordSeries(words, "and") },
	"or_list":   func(words []string) string { return english.WordSeries(words, "or") },
	"has":       slices.Contains[[]string],
	"phrases":   phrases,
	"indented":  indented,
	"link":      documentPath,
	"rows":      boardPath,
	"pinned":    pinnedBoard,
	"nth":       nth,
	"instant":   func(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04:05 UTC") },
	"state":     func(s approvals.State) string { return stateWords[s] },
	"verdict":   func(v approvals.Verdict) string { return verdictWords[v] },
	"signer":    signer,
	"rule":      func(r document.Rule) string { return cmp.Or(r.Traits().Words, "part of the key") },
	"previous":  func(n int) int { return n - 1 },
	"rescuable": func() map[string]string {
		return map[string]string{"comment": "Your comment", "text": "Your remark", "reasoning": "Your reasoning", "documents": "Your documents"}
	},
}

var stateWords = map[approvals.State]string{
	approvals.Open: "Open", approvals.Blocked: "Blocked", approvals.Stale: "Stale", approvals.ChangesRequested: "Changes requested",
	approvals.Applied: "Applied", approvals.Rejected: "Rejected", approvals.Withdrawn: "Withdrawn",
}

var verdictWords = map[approvals.Verdict]string{
	approvals.Approve: "approved", approvals.Reject: "rejected", approvals.RequestChanges: "asked for changes",
}

func ago(t time.Time) string {
	if since := time.Since(t); since > -time.Second && since < time.Minute {
		return "just now"
	}
	return humanize.Time(t)
}

// forReaders drops a message's last sentence if that points at the API, which is no help in a browser.
func forReaders(message string) string {
	last := strings.LastIndex(message, ". ")
	if advice := message[last+1:]; last > 0 && (strings.Contains(advice, "/api/v1/") || strings.Contains(advice, "`signatures`") || strings.Contains(advice, "`resolve`")) {
		return message[:last+1]
	}
	return message
}

func stamp(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

func signer(module string) string {
	if module == registry.Administrators {
		return "an administrator"
	}
	return module
}

func count(n int, noun string) string { return english.Plural(n, noun, "") }

// phrase is a part of a message. The service puts names between backticks.
type phrase struct {
	Text string
	Code bool
}

func phrases(message string) []phrase {
	parts := strings.Split(message, "`")
	if len(parts)%2 == 0 {
		return []phrase{{Text: message}}
	}
	found := make([]phrase, len(parts))
	for i, part := range parts {
		found[i] = phrase{Text: part, Code: i%2 == 1}
	}
	return found
}

func documentPath(kind document.Kind, name string) string {
	return fmt.Sprintf("%s/catalog/%s/%s", home, url.PathEscape(string(kind)), url.PathEscape(name))
}

func proposalPath(id int64) string { return fmt.Sprintf("%s/proposals/%d", home, id) }

var kindWords = map[avro.Kind]string{
	avro.Null: "nothing", avro.Boolean: "yes or no", avro.Int: "whole number", avro.Long: "whole number",
	avro.Float: "approximate number", avro.Double: "approximate number", avro.Bytes: "binary data", avro.Fixed: "binary data",
	avro.String: "text", avro.Record: "group of fields", avro.Array: "list", avro.Map: "named entries", avro.Union: "one of several types",
}

// typeWords is short enough for a table's cell, beside Avro's own name for the type.
func typeWords(s *avro.Schema) string {
	if inner, optional := s.Optional(); optional && inner != s {
		return typeWords(inner) + ", optional"
	}
	switch {
	case s.Logical == avro.Decimal, s.Logical == avro.BigDecimal:
		return "exact number"
	case s.Logical == avro.Date:
		return "date"
	case s.Logical.IsInstant():
		return "point in time"
	case s.Logical.IsLocalTimestamp():
		return "local date and time"
	case s.Logical.IsTimeOfDay():
		return "time of day"
	case s.Kind == avro.Enum:
		return "one of " + strings.Join(s.Symbols, ", ")
	}
	return kindWords[s.Kind]
}
