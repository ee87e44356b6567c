package migrate

import (
	"encoding/json"
	"reflect"
	"slices"
	"unicode/utf8"

	"github.com/tidwall/gjson"
	"github.com/tidwall/redcon"
)

// setCommand returns the SET that stores an object, given Tile38's replies to GET … WITHFIELDS in RESP
// and in JSON. The first has the exact bytes, and only the second tells the string "5" from the number.
func setCommand(n name, exact redcon.RESP, typed gjson.Result) []string {
	words := []string{"SET", n.key, n.id}
	fields, types := texts(element(exact, 1)), typed.Get("fields.@values").Array()
	for i := range len(fields) / 2 {
		value := fields[2*i+1]
		quotedNumber := value == "NaN" || value == "+Inf" || value == "-Inf"
		if i < len(types) && types[i].Type == gjson.String && !quotedNumber && utf8.ValidString(value) {
			value = string(gjson.AppendJSONString(nil, value))
		}
		words = append(words, "FIELD", fields[2*i], value)
	}
	form := "OBJECT"
	if typed.Get("object").Type == gjson.String {
		form = "STRING"
	}
	return append(words, form, element(exact, 0).String())
}

// flatten returns the value in a reply to GET … WITHFIELDS, and then the fields' names and values.
func flatten(reply redcon.RESP) []string {
	if reply.Count <= 0 {
		return nil
	}
	return append([]string{element(reply, 0).String()}, texts(element(reply, 1))...)
}

// sameObject compares two replies to GET … WITHFIELDS. The servers may spell the same JSON differently.
func sameObject(a, b redcon.RESP) bool {
	return slices.EqualFunc(flatten(a), flatten(b), func(a, b string) bool {
		var x, y any
		return a == b || json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
	})
}
