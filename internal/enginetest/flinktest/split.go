//go:build engines

package flinktest

import (
	"regexp"
	"strings"
)

// token is a quoted text, a quoted name, a line comment or a semicolon, or else what lies between those.
var token = regexp.MustCompile("'[^']*'|`[^`]*`|--[^\n]*|;|[^'`;-]+|.")

// split cuts a script into statements as Flink's SQL client does. A statement set stays whole.
func split(script string) []string {
	var statements []string
	var current strings.Builder
	for _, piece := range token.FindAllString(script+"\n;", -1) {
		if strings.HasPrefix(piece, "--") {
			continue
		}
		if piece != ";" {
			current.WriteString(piece)
			continue
		}
		statement := strings.TrimSpace(current.String())
		if strings.HasPrefix(statement, "EXECUTE STATEMENT SET") && !strings.HasSuffix(statement, "\nEND") {
			current.WriteString(piece)
			continue
		}
		if current.Reset(); statement != "" {
			statements = append(statements, statement)
		}
	}
	return statements
}
