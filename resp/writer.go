package resp

import (
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tidwall/redcon"

	"latlng/internal/budget"
	"latlng/internal/validutf8"
)

// A Format is a rendering of replies.
type Format struct {
	RESP3 bool // nulls, maps and pushes have types of their own
	JSON  bool // each reply is one bulk string that holds a JSON object
}

// A Writer renders replies as they are described. Between Begin and End, a
// handler describes one value, and names the parts that JSON shows:
//
//	w.Record()                    // RESP: [0, ["a"]]
//	w.Name("cursor").Int(0)       // JSON: {"ok":true,"cursor":0,"ids":["a"],"count":1}
//	w.Name("ids").Array()
//	w.String("a")
//	w.End()
//	w.Extra("count").Int(1)
//	w.End()
//
// In JSON the reply itself and each Record are objects, and a value in them
// that has no name is left out. Lengths are filled in by End, so nothing has to
// be counted ahead. Except for a Double, numbers and booleans look the same in
// RESP2 and RESP3: a client that upgrades the protocol by itself still gets what
// its user parses.
type Writer struct {
	buf    []byte
	format Format
	limit  int         // of one outermost reply, in bytes
	open   []container // innermost last; open[0] is a reply
	name   string      // of the next value
	extra  bool        // the next value is for JSON alone

	memory  *budget.Meter // nil unless the Writer is a connection's
	metered int           // the length of buf when memory was last told
}

type kind uint8

const (
	kindReply kind = iota
	kindArray
	kindRecord
	kindPairs
	kindMap
	kindPush
)

type container struct {
	kind   kind
	hidden bool // this rendering leaves it out, or it is a reply that has failed
	closer byte // in JSON; 0 if its members join its parent's
	start  int  // offset of its first byte
	values int
	began  time.Duration // of a JSON reply, since epoch
}

var epoch = time.Now()

// NewWriter returns a Writer that replaces a reply of more than limit bytes by
// an error. With a limit of 0 it renders no value at all.
func NewWriter(format Format, limit int) *Writer {
	return &Writer{format: format, limit: limit}
}

// Bytes returns the replies written since the last Reset.
func (w *Writer) Bytes() []byte { return w.buf }

// Reset forgets all replies, and keeps their memory.
func (w *Writer) Reset() { w.buf, w.open = w.buf[:0], w.open[:0] }

// Format returns the rendering, for the rare reply whose shapes have too little
// in common to be described once.
func (w *Writer) Format() Format { return w.format }

// Full reports whether the reply has passed the limit, so that describing more
// of it is wasted work.
func (w *Writer) Full() bool { return len(w.buf)-w.open[0].start > w.limit }

// Begin starts a reply. One inside an Array is an element with an outcome of
// its own, as in the reply to a transaction.
func (w *Writer) Begin() {
	c := container{kind: kindReply, hidden: w.limit == 0 || len(w.open) > 0 && !w.value(), start: len(w.buf)}
	if w.format.JSON && !c.hidden {
		c.began = time.Since(epoch)
		if len(w.open) == 0 {
			w.buf = append(w.buf, bulkHeader...)
		}
		w.buf = append(w.buf, `{"ok":true`...)
	}
	w.open = append(w.open, c)
}

// abandon takes back the reply in progress, and reports whether there was one.
func (w *Writer) abandon() bool {
	if len(w.open) == 0 {
		return false
	}
	w.buf, w.open = w.buf[:w.open[0].start], w.open[:0]
	return true
}

// Name gives the next value its name in JSON. It must need no escaping.
func (w *Writer) Name(name string) *Writer {
	w.name = name
	return w
}

// Extra is Name for a value that only JSON shows.
func (w *Writer) Extra(name string) *Writer {
	w.name, w.extra = name, true
	return w
}

// Miss marks the next value as RESP's way to say that something was not there,
// such as a null or a 0. JSON shows the error instead.
func (w *Writer) Miss(err error) *Writer {
	if w.format.JSON {
		w.Error(err.Error())
	}
	return w
}

// Error replaces whatever the current reply holds by an error, and ignores the
// rest of its description. RESP puts ERR in front, unless the message starts
// with one of Redis's codes that this server uses, such as NOAUTH.
func (w *Writer) Error(message string) { w.fail(message, appendError) }

// CustomError is Error for a message that may have a code of its author's
// invention: any first word in capitals is taken as one.
func (w *Writer) CustomError(message string) { w.fail(message, appendCustomError) }

func (w *Writer) fail(message string, appendRESP func([]byte, string) []byte) {
	depth := len(w.open) - 1
	for w.open[depth].kind != kindReply {
		depth--
	}
	w.open, w.name, w.extra = w.open[:depth+1], "", false
	reply := &w.open[depth]
	if reply.hidden {
		return
	}
	w.buf = w.buf[:reply.start]
	if w.format.JSON {
		if depth == 0 {
			w.buf = append(w.buf, bulkHeader...)
		}
		w.buf = gjson.AppendJSONString(append(w.buf, `{"ok":false,"err":`...), message)
		w.closeJSONReply(reply, depth)
	} else {
		w.buf = appendRESP(w.buf, message)
	}
	reply.hidden = true
}

// Array starts a list.
func (w *Writer) Array() { w.start(kindArray, '[', ']') }

// Record starts a value that is an array in RESP, and in JSON an object of its
// named members. Without a name of its own, in a reply or another Record, it
// adds its members to that object.
func (w *Writer) Record() {
	if top := w.top(); w.format.JSON && w.name == "" && top.named() {
		w.open = append(w.open, container{kind: kindRecord, hidden: top.hidden})
		return
	}
	w.start(kindRecord, '{', '}')
}

// Pairs starts alternating strings and values: a flat array in RESP, and an
// object in JSON.
func (w *Writer) Pairs() { w.start(kindPairs, '{', '}') }

// Map is Pairs that RESP3 shows as a map.
func (w *Writer) Map() { w.start(kindMap, '{', '}') }

func (w *Writer) start(k kind, opener, closer byte) {
	c := container{kind: k, hidden: !w.value(), closer: closer, start: len(w.buf)}
	switch {
	case c.hidden:
	case w.format.JSON:
		w.buf = append(w.buf, opener)
	default:
		w.buf = append(w.buf, arrayHeader...)
	}
	w.open = append(w.open, c)
}

// End closes the innermost reply or container.
func (w *Writer) End() {
	depth := len(w.open) - 1
	c := &w.open[depth]
	if depth == 0 && w.Full() {
		w.Error(fmt.Sprintf("the reply is larger than the limit of %d bytes; ask for less at a time", w.limit))
	}
	switch {
	case c.hidden:
	case c.kind == kindReply && w.format.JSON:
		w.closeJSONReply(c, depth)
	case c.kind == kindReply:
		if c.values == 0 {
			w.buf = redcon.AppendOK(w.buf)
		}
	case !w.format.JSON:
		w.closeArray(c)
	case c.closer != 0:
		w.buf = append(w.buf, c.closer)
	}
	w.open = w.open[:depth]
}

func (w *Writer) closeJSONReply(c *container, depth int) {
	w.buf = append(w.buf, `,"elapsed":"`...)
	w.buf = append(w.buf, (time.Since(epoch) - c.began).String()...)
	w.buf = append(w.buf, `"}`...)
	if depth == 0 {
		w.buf = validutf8.From(w.buf, c.start)
		w.closeBulk(c.start)
	}
}

func (w *Writer) closeArray(c *container) {
	n := c.values
	switch {
	case w.format.RESP3 && c.kind == kindMap:
		w.buf[c.start], n = '%', n/2
	case w.format.RESP3 && c.kind == kindPush:
		w.buf[c.start] = '>'
	}
	w.setLength(c.start, len(arrayHeader), n)
}

func (w *Writer) closeBulk(start int) {
	w.setLength(start, len(bulkHeader), len(w.buf)-start-len(bulkHeader))
	w.buf = append(w.buf, "\r\n"...)
}

// Placeholders, as wide as the commonest lengths.
const (
	arrayHeader = "*0\r\n"
	bulkHeader  = "$00\r\n"
)

// setLength writes n into the placeholder at start, moving what follows it if
// n has another number of digits.
func (w *Writer) setLength(start, width, n int) {
	var room [24]byte
	header := append(strconv.AppendInt(room[:0], int64(n), 10), "\r\n"...)
	if end, shift := len(w.buf), 1+len(header)-width; shift > 0 {
		w.buf = append(w.buf, room[:shift]...)
		moveRight(w.buf, start+width, end, shift)
	} else if shift < 0 {
		w.buf = append(w.buf[:start+width+shift], w.buf[start+width:]...)
	}
	copy(w.buf[start+1:], header)
}

func (w *Writer) top() *container { return &w.open[len(w.open)-1] }

// named reports whether JSON shows the container's values by their names.
func (c *container) named() bool { return c.kind == kindReply || c.kind == kindRecord }

// value writes what comes before the next value, and reports whether this
// rendering shows it.
func (w *Writer) value() bool {
	name, extra, top := w.name, w.extra, w.top()
	w.name, w.extra = "", false
	if top.hidden || w.Full() {
		return false
	}
	if w.makeRoom(); len(w.buf)-w.metered >= meterStep {
		w.meter()
	}
	if !w.format.JSON {
		if !extra {
			top.values++
		}
		return !extra
	}
	if top.named() && name == "" {
		return false
	}
	if last := w.buf[len(w.buf)-1]; top.values%2 == 1 && (top.kind == kindPairs || top.kind == kindMap) {
		w.buf = append(w.buf, ':')
	} else if last != '{' && last != '[' {
		w.buf = append(w.buf, ',')
	}
	if top.named() {
		w.buf = append(append(append(w.buf, '"'), name...), `":`...)
	}
	top.values++
	return true
}

// Status writes a short word, such as PONG. A reply with no value at all is
// the status OK.
func (w *Writer) Status(text string) {
	if w.format.JSON {
		w.String(text)
	} else if w.value() {
		w.buf = redcon.AppendString(w.buf, text)
	}
}

// String writes any text.
func (w *Writer) String(text string) {
	switch {
	case !w.value():
	case w.format.JSON:
		w.buf = gjson.AppendJSONString(w.buf, text)
	default:
		w.buf = redcon.AppendBulkString(w.buf, text)
	}
}

// Bulk is String for bytes.
func (w *Writer) Bulk(text []byte) {
	if w.format.JSON {
		w.String(string(text))
	} else if w.value() {
		w.buf = redcon.AppendBulk(w.buf, text)
	}
}

// JSON writes the valid JSON that encode appends: as it is, or in RESP as a
// string. In a JSON reply, bytes that are not UTF-8 become U+FFFD.
func (w *Writer) JSON(encode func(dst []byte) []byte) {
	switch {
	case !w.value():
	case w.format.JSON:
		w.buf = encode(w.buf)
	default:
		start := len(w.buf)
		w.buf = encode(append(w.buf, bulkHeader...))
		w.closeBulk(start)
	}
}

// Int writes an integer.
func (w *Writer) Int(n int64) {
	switch {
	case !w.value():
	case w.format.JSON:
		w.buf = strconv.AppendInt(w.buf, n, 10)
	default:
		w.buf = redcon.AppendInt(w.buf, n)
	}
}

// Float writes a number, which in RESP is a string. So are infinities and NaN
// in JSON.
func (w *Writer) Float(f float64) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		w.String(strconv.FormatFloat(f, 'f', -1, 64))
		return
	}
	w.JSON(func(dst []byte) []byte { return strconv.AppendFloat(dst, f, 'f', -1, 64) })
}

// Double is Float for a finite number that RESP3 must show with its own type, since Redis does.
func (w *Writer) Double(f float64) {
	if !w.format.RESP3 || w.format.JSON {
		w.Float(f)
	} else if w.value() {
		w.buf = append(strconv.AppendFloat(append(w.buf, ','), f, 'f', -1, 64), "\r\n"...)
	}
}

// Bool writes a truth value, which in RESP is 1 or 0.
func (w *Writer) Bool(b bool) {
	switch {
	case w.format.JSON:
		w.JSON(func(dst []byte) []byte { return strconv.AppendBool(dst, b) })
	case b:
		w.Int(1)
	default:
		w.Int(0)
	}
}

// Null writes the absence of a value.
func (w *Writer) Null() {
	switch {
	case !w.value():
	case w.format.JSON:
		w.buf = append(w.buf, "null"...)
	case w.format.RESP3:
		w.buf = append(w.buf, "_\r\n"...)
	default:
		w.buf = redcon.AppendNull(w.buf)
	}
}
