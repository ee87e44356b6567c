package geo

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
)

const (
	// MaxDepth is how deeply JSON arrays and objects may nest.
	MaxDepth = 128
	// maxNesting is how deeply Features and collections may nest. Each level
	// skims the text below it once more, and so the limit keeps parsing linear.
	// It also keeps the properties that a Feature gains within MaxDepth.
	maxNesting = 16
)

var (
	errDepth   = fmt.Errorf("invalid data: JSON is nested more than %d deep", MaxDepth)
	errNesting = fmt.Errorf("invalid data: features and collections are nested more than %d deep", maxNesting)
)

// CheckDepth refuses text that nests deeper than MaxDepth. It must come before
// any recursive reader, since a stack overflow cannot be recovered.
func CheckDepth(json []byte) error {
	if bytes.Count(json, []byte("["))+bytes.Count(json, []byte("{")) <= MaxDepth {
		return nil
	}
	depth, quoted := 0, false
	for i := 0; i < len(json); i++ {
		switch c := json[i]; {
		case c == '"':
			quoted = !quoted
		case quoted:
			if c == '\\' {
				i++
			}
		case c == '[' || c == '{':
			if depth++; depth > MaxDepth {
				return errDepth
			}
		case c == ']' || c == '}':
			depth--
		}
	}
	return nil
}

// Parse validates GeoJSON. The result keeps no reference to the text.
func Parse(geojson []byte) (Geometry, error) {
	if err := CheckDepth(geojson); err != nil {
		return Geometry{}, err
	}
	text := string(geojson)
	if root, ok := parsePlain(text); ok {
		return fromNode(root), nil
	}
	return parseAny(text)
}

// parsePlain reads a valid geometry that has only its type and then its coordinates, as the log and
// most clients write one. Its numbers are then read once, where parseAny passes over them three times.
func parsePlain(text string) (n node, ok bool) {
	name, typed := strings.CutPrefix(text, `{"type":"`)
	if !typed || !strings.HasSuffix(text, "]}") {
		return n, false
	}
	for k := range kindMultiPolygon + 1 {
		rest, named := strings.CutPrefix(name, kinds[k].name)
		content, follows := strings.CutPrefix(rest, `","coordinates":`)
		// A quote is another member, such as bbox. Finding that out afterwards would waste the reading.
		if named && follows && content[0] == '[' && !strings.Contains(content, `"`) {
			n, rest, err := parseCoordinates(k, content, false)
			return n, err == nil && rest == "}"
		}
	}
	return n, false
}

func parseAny(text string) (Geometry, error) {
	if !gjson.Valid(text) {
		return Geometry{}, &parseError{"invalid data", DescribeBadJSON([]byte(text))}
	}
	root, err := parseObject(gjson.Parse(text), 0)
	if err != nil {
		return Geometry{}, err
	}
	return fromNode(root), nil
}

// object is a GeoJSON object's members, sorted out. Of a repeated one, the last counts.
type object struct {
	typeName      gjson.Result
	content       [len(kinds)]string // the raw member in which each kind has its content
	others        []byte             // an object that lacks its closing brace
	hasProperties bool
}

func (o *object) add(key, value gjson.Result) {
	if key.Str == "type" {
		o.typeName = value
		return
	}
	reserved := false
	for k := range kinds {
		if kinds[k].content == key.Str {
			o.content[k], reserved = value.Raw, true
		}
	}
	if !reserved {
		o.hasProperties = o.hasProperties || key.Str == "properties"
		o.others = appendMember(o.others, key.Raw, value.Raw)
	}
}

// appendMember adds to an object that lacks its closing brace, or starts one.
func appendMember(dst []byte, key, value string) []byte {
	separator := byte(',')
	if len(dst) == 0 {
		separator = '{'
	}
	dst = append(append(dst, separator), key...)
	return append(append(dst, ':'), value...)
}

func (o *object) kind() (kind, error) {
	if !o.typeName.Exists() {
		return 0, errors.New("missing type")
	}
	if o.typeName.Type != gjson.String {
		return 0, &parseError{"invalid type", "it must be a string, such as \"Polygon\""}
	}
	for k := range kinds {
		if kinds[k].name == o.typeName.Str {
			return kind(k), nil
		}
	}
	return 0, fmt.Errorf("type '%.100s' is unknown", o.typeName.Str)
}

func parseObject(json gjson.Result, nesting int) (node, error) {
	if !json.IsObject() {
		return node{}, &parseError{"invalid data", fmt.Sprintf("%.40s is not a GeoJSON object", json.Raw)}
	}
	if nesting > maxNesting {
		return node{}, errNesting
	}
	var o object
	json.ForEach(func(key, value gjson.Result) bool {
		o.add(key, value)
		return true
	})
	k, err := o.kind()
	if err != nil {
		return node{}, err
	}
	n, err := parseContent(k, o.content[k], nesting)
	if err != nil {
		return node{}, err
	}
	if k == kindFeature && !o.hasProperties {
		o.others = appendMember(o.others, `"properties"`, "{}")
	}
	if len(o.others) > 0 {
		n.members = string(pretty.UglyInPlace(append(o.others, '}')))
	}
	if k == kindFeature && len(n.children) == 1 && n.children[0].kind == kindPoint {
		err = n.parseCircle()
	}
	return n, err
}

func parseContent(k kind, content string, nesting int) (n node, err error) {
	n.kind = k
	addChild := func(_, json gjson.Result) bool {
		var child node
		child, err = parseObject(json, nesting+1)
		n.children = append(n.children, child)
		return err == nil
	}
	switch {
	case content == "":
		err = errors.New("missing " + kinds[k].content)
	case k == kindFeature:
		if content != "null" {
			addChild(gjson.Result{}, gjson.Parse(content))
		}
	case content[0] != '[':
		err = &parseError{"invalid " + kinds[k].content, "they must be an array"}
	case k <= kindMultiPolygon:
		n, _, err = parseCoordinates(k, content, true)
	default:
		gjson.Parse(content).ForEach(addChild)
	}
	return n, err
}

// parseCircle makes a Point Feature a circle if its properties say so. They
// then begin with the type and the radius in metres.
func (n *node) parseCircle() error {
	properties := gjson.Get(n.members, "properties")
	if !properties.IsObject() || properties.Get("type").Str != "Circle" {
		return nil
	}
	meters, err := parseRadius(properties)
	if err != nil {
		return err
	}
	normal := appendCircleProperties(nil, meters)
	properties.ForEach(func(key, value gjson.Result) bool {
		if key.Str != "type" && key.Str != "radius" && key.Str != "radius_units" {
			normal = appendMember(normal, key.Raw, value.Raw)
		}
		return true
	})
	n.members = n.members[:properties.Index] + string(normal) + "}" + n.members[properties.Index+len(properties.Raw):]
	n.circle = newCircle(n.children[0].paths[0][0], meters)
	return nil
}

func parseRadius(properties gjson.Result) (meters float64, err error) {
	if radius := properties.Get("radius"); radius.Exists() {
		meters, err = strconv.ParseFloat(radius.String(), 64)
	}
	switch properties.Get("radius_units").String() {
	case "", "m":
	case "km":
		meters *= 1000
	default:
		return 0, &parseError{"invalid circle radius units", "they must be m or km"}
	}
	if err != nil || !finite(meters) || meters < 0 {
		return 0, &parseError{"invalid circle radius", "it must be a number from 0 up"}
	}
	return meters, nil
}

// appendCircleProperties starts an object, and leaves it open.
func appendCircleProperties(dst []byte, meters float64) []byte {
	dst = AppendNumber(append(dst, `{"type":"Circle","radius":`...), meters)
	return append(dst, `,"radius_units":"m"`...)
}
