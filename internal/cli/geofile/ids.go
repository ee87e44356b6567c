package geofile

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

var errNoID = errors.New("number the rows with --row-ids")

// idsAreGiven reports whether the options give each row its id, so that the file need not.
func (o *Options) idsAreGiven() bool { return o.RowIDs || o.As != "" }

func (o *Options) idFlag() string { return cmp.Or(o.IDFlag, "--id") }

// idText keeps a number's spelling, which may have more digits than a float.
func idText(json string) string {
	if json[0] == '"' {
		return gjson.Parse(json).Str
	}
	return json
}

func trimNULs(id string) string { return strings.Trim(id, "\x00") }

func canBeID(json string) bool {
	return json != `""` && strings.IndexByte(`"-0123456789`, json[0]) >= 0
}

// indexOfName prefers the exact name, among the properties that are wanted.
func indexOfName(properties []Field, name string, wanted func(json string) bool) int {
	found := none
	for i, p := range properties {
		if p.Name == name && wanted(p.JSON) {
			return i
		} else if found == none && strings.EqualFold(strings.TrimSpace(p.Name), name) && wanted(p.JSON) {
			found = i
		}
	}
	return found
}

// takeID gives the row the id that one of the properties holds, and returns the others.
func (r *reader) takeID(properties []Field) ([]Field, error) {
	if r.idsAreGiven() {
		return properties, nil
	}
	i := indexOfName(properties, cmp.Or(r.ID, "id"), canBeID)
	if i == none && r.ID == "" {
		i = indexOfName(properties, "name", canBeID)
	}
	if i == none {
		return properties, r.missingID(namesOf(properties))
	}
	r.row.ID = trimNULs(idText(properties[i].JSON))
	return slices.Delete(properties, i, i+1), nil
}

// missingID lists the names that --id could be given.
func (o *Options) missingID(names []string) error {
	wanted := "id or name"
	if o.ID != "" {
		wanted = strconv.Quote(o.ID)
	}
	if len(names) > 0 {
		wanted += fmt.Sprintf(" with a value among %.200q", strings.Join(names, ", "))
	}
	return fmt.Errorf("there is no %s: say where the ids are with %s, or %w", wanted, o.idFlag(), errNoID)
}

// takeLabel is takeID for GPX and KML, where a name is a label that many places may share or lack.
// Each gets an id of its own, which is numbered if need be.
func (r *reader) takeLabel(properties []Field, kind string, n int) ([]Field, error) {
	rest, err := r.takeID(slices.Clone(properties))
	switch {
	case r.idsAreGiven() || err != nil && r.ID != "":
		return rest, err
	case err != nil:
		r.row.ID = kind + "-" + strconv.Itoa(n)
		r.note("what has no name is given a numbered id", r.row.ID)
	}
	label := r.row.ID
	for r.labels[r.row.ID] > 0 {
		r.labels[label]++
		r.row.ID = label + "-" + strconv.Itoa(r.labels[label])
	}
	if r.labels[r.row.ID] = 1; r.row.ID == label {
		return rest, nil
	}
	r.note("a name is repeated, so the id is numbered and the name becomes a field", r.row.ID)
	return properties, nil
}

// keySample is how many rows are searched for a field that tells them all apart.
const keySample = 10_000

// keySearch looks for the fields that could serve as ids.
type keySearch struct {
	rows  int
	names []string // of the fields that have had a new value in every row
	seen  idSet
}

func (k *keySearch) add(o *Object) {
	if k.rows++; k.rows > keySample {
		return
	} else if k.rows == 1 {
		for _, f := range o.Fields[:min(len(o.Fields), 64)] {
			k.names = append(k.names, f.Name)
		}
	}
	k.names = slices.DeleteFunc(k.names, func(name string) bool {
		i := indexOfName(o.Fields, name, canBeID)
		return i == none || name == "" || name[0] == '_' && freeName(name[1:], func(string) bool { return false }) == name || k.seen.add(name+"\x00"+o.Fields[i].JSON)
	})
}

var keyName = regexp.MustCompile(`id$|\b(code|key|ref|no|nr|number|serial)\b`)

// advice names the flags that would keep rows with one id apart.
func (k *keySearch) advice(idFlag string) string {
	if len(k.names) == 0 {
		return "--row-ids keeps rows apart"
	}
	name := k.names[max(0, slices.IndexFunc(k.names, func(name string) bool { return keyName.MatchString(words(name)) }))]
	if strings.ContainsAny(name, " ()'\"") {
		name = strconv.Quote(name)
	}
	if k.rows > keySample {
		return fmt.Sprintf("--row-ids keeps rows apart, and %s %.60s does so for the first %d at least", idFlag, name, keySample)
	}
	return fmt.Sprintf("%s %.60s or --row-ids keeps rows apart", idFlag, name)
}
