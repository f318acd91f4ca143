package document

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"countersign/internal/textcut"

	"github.com/agnivade/levenshtein"
)

// nameRule is what one sort of name may hold.
type nameRule struct {
	pattern *regexp.Regexp
	longest int
	words   string
}

var (
	snakeName = nameRule{regexp.MustCompile(`^[a-z][a-z0-9_]*$`), 128,
		"lower-case letters, digits and _, starting with a letter"}
	// A wide name is also a valid Kafka topic, and safe as a file name.
	wideName = nameRule{regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]*$`), 249,
		"letters, digits, _, - and ., not starting with - or ."}
	topicName = nameRule{regexp.MustCompile(`^[A-Za-z0-9_.-]+$`), 249, "letters, digits, _, - and ."}
)

func (r nameRule) check(name string) error {
	if len(name) > r.longest {
		return fmt.Errorf("%s is longer than %d characters", quote(name), r.longest)
	}
	if !r.pattern.MatchString(name) {
		return fmt.Errorf("%s is not a valid name: it takes %s", quote(name), r.words)
	}
	return nil
}

func (k Kind) names() nameRule {
	if k == KindEvent || k == KindSubscription {
		return wideName
	}
	return snakeName
}

// CheckName says why a document of this kind cannot have that name.
func (k Kind) CheckName(name string) error { return k.names().check(name) }

var (
	wordBoundary = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notInWord    = regexp.MustCompile(`[^a-z0-9]+`)
)

// SnakeCase turns GoodsReceipt or goods-receipt into goods_receipt.
func SnakeCase(name string) string {
	lower := strings.ToLower(wordBoundary.ReplaceAllString(name, "${1}_${2}"))
	return strings.Trim(notInWord.ReplaceAllString(lower, "_"), "_")
}

// ParseKind reads a kind in any letter case, singular or plural.
func ParseKind(written string) (Kind, error) {
	return parseChoice(strings.TrimSuffix(strings.ToLower(written), "s"), written, Kinds)
}

// ParseLevel reads a level in any letter case, with - or a space for _.
func ParseLevel(written string) (Level, error) { return parseChoice(written, written, levels) }

// ParseRef reads "kind/name".
func ParseRef(written string) (Ref, error) {
	first, name, found := strings.Cut(written, "/")
	if !found {
		return Ref{}, fmt.Errorf("%s does not name a document: write kind/name, such as event/goods-receipt", quote(written))
	}
	kind, err := ParseKind(first)
	if err == nil {
		err = kind.CheckName(name)
	}
	if err != nil {
		return Ref{}, err
	}
	return Ref{Kind: kind, Name: name}, nil
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func folded(word string) string { return separators.Replace(strings.ToLower(word)) }

func parseChoice[T ~string](word, written string, choices []T) (T, error) {
	for _, choice := range choices {
		if word == string(choice) || folded(word) == folded(string(choice)) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%s is not one of %s", quote(written), joined(choices))
}

func joined[T ~string](words []T) string {
	plain := make([]string, len(words))
	for i, word := range words {
		plain[i] = string(word)
	}
	return strings.Join(plain, ", ")
}

// Nearest returns the known word that was most likely meant, or "" if none is close.
func Nearest[T ~string](written string, known []T) T {
	var best T
	if len(written) > maxTextBytes {
		return best
	}
	word := folded(written)
	least := max(2, len(word)/3) + 1
	for _, candidate := range known {
		other := folded(string(candidate))
		distance := levenshtein.ComputeDistance(word, other)
		if min(len(word), len(other)) >= 3 && (strings.HasPrefix(other, word) || strings.HasPrefix(word, other) || strings.HasSuffix(other, word)) {
			distance = min(distance, 2)
		}
		if distance < least && distance < len(other) {
			best, least = candidate, distance
		}
	}
	return best
}

// quote makes a user's text safe and short enough for a message.
func quote(s string) string { return strconv.Quote(textcut.Bytes(s, 80)) }
