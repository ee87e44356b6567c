package query

import (
	"slices"
	"strings"

	"latlng/internal/lang/filter"
)

// Clause returns the words of a fence's first clause that wanted accepts, or nil. Words are those that it was parsed from.
func (q *Query) Clause(words []string, wanted func(keyword string, arguments []string) bool) []string {
	for i, start := range q.Clauses {
		clause := words[start:]
		if i+1 < len(q.Clauses) {
			clause = words[start:q.Clauses[i+1]]
		}
		if wanted(strings.ToUpper(clause[0]), clause[1:]) {
			return clause
		}
	}
	return nil
}

// FieldClause returns a fence's first clause that may read more of an object than its id and position, or nil.
func (q *Query) FieldClause(words []string) []string {
	return q.Clause(words, func(keyword string, arguments []string) bool {
		switch option(slices.Index(optionNames[:], keyword)) {
		case optWhere, optWhereIn:
			if len(arguments) == 1 {
				return filter.ExpressionReadsFields(arguments[0], q.Fence.Zoned)
			}
			return filter.NameReadsFields(arguments[0], q.Fence.Zoned)
		case optMargin:
			return q.Fence.MarginField != ""
		case optWhereEval, optWhereEvalSHA:
			return true
		}
		return false
	})
}
