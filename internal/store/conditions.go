package store

import (
	"strconv"
	"strings"
)

// conditions builds a WHERE clause from constant pieces. Values only ever travel as parameters.
type conditions struct {
	pieces    []string
	arguments []any
}

// addIf adds a condition, in which each ? stands for the next value.
func (c *conditions) addIf(wanted bool, piece string, values ...any) {
	if !wanted {
		return
	}
	for _, value := range values {
		piece = strings.Replace(piece, "?", c.parameter(value), 1)
	}
	c.pieces = append(c.pieces, piece)
}

func (c *conditions) parameter(value any) string {
	c.arguments = append(c.arguments, value)
	return "$" + strconv.Itoa(len(c.arguments))
}

func (c *conditions) clause() string {
	if len(c.pieces) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(c.pieces, " AND ")
}
