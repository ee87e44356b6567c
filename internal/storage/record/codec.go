package record

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"latlng/internal/destination/redact"
)

type mode byte

const (
	encoding mode = iota
	decoding
	dumping
)

// A codec moves fields between a record and bytes, in the direction that its mode gives.
// When decoding, a field past the end of the record reads as zero.
type codec struct {
	mode mode
	buf  []byte // the output, or the input that is still unread
	err  error
}

func (c *codec) fail() {
	c.buf, c.err = nil, ErrMalformed
}

// omits reports whether the rest of a record, which a release has added, can be left out because it
// is all zero. A record that uses nothing new then has the bytes that it always had.
func (c *codec) omits(zero bool) bool { return zero && c.mode != decoding }

// member starts a JSON value. The elements of a list have no name.
func (c *codec) member(name string) {
	if last := c.buf[len(c.buf)-1]; last != '[' && last != '{' {
		c.buf = append(c.buf, ',')
	}
	if name != "" {
		c.buf = append(gjson.AppendJSONString(c.buf, name), ':')
	}
}

func (c *codec) dumpText(name, text string) {
	c.member(name)
	c.buf = gjson.AppendJSONString(c.buf, text)
}

func (c *codec) readUvarint() uint64 {
	if len(c.buf) == 0 {
		return 0
	}
	v, n := binary.Uvarint(c.buf)
	if n <= 0 {
		c.fail()
		return 0
	}
	c.buf = c.buf[n:]
	return v
}

func (c *codec) read(n uint64) []byte {
	if n > uint64(len(c.buf)) {
		c.fail()
		return nil
	}
	if n == 0 {
		return nil
	}
	b := c.buf[:n:n]
	c.buf = c.buf[n:]
	return b
}

func (c *codec) uint(name string, v *uint64) {
	switch c.mode {
	case encoding:
		c.buf = binary.AppendUvarint(c.buf, *v)
	case decoding:
		*v = c.readUvarint()
	case dumping:
		c.member(name)
		c.buf = strconv.AppendUint(c.buf, *v, 10)
	}
}

func (c *codec) int64(name string, v *int64) {
	switch c.mode {
	case encoding:
		c.buf = binary.AppendVarint(c.buf, *v)
	case decoding:
		zigzag := c.readUvarint()
		*v = int64(zigzag>>1) ^ -int64(zigzag&1)
	case dumping:
		c.member(name)
		c.buf = strconv.AppendInt(c.buf, *v, 10)
	}
}

func (c *codec) int(name string, v *int) {
	wide := int64(*v)
	if c.int64(name, &wide); c.mode == decoding {
		*v = int(wide)
	}
}

func (c *codec) time(name string, v *int64) {
	if c.mode != dumping {
		c.int64(name, v)
	} else if *v != 0 {
		c.dumpText(name, time.Unix(0, *v).UTC().Format(time.RFC3339Nano))
	}
}

// millis is a time in Unix milliseconds.
func (c *codec) millis(name string, v *int64) {
	if c.mode != dumping {
		c.int64(name, v)
	} else {
		c.dumpText(name, time.UnixMilli(*v).UTC().Format(time.RFC3339Nano))
	}
}

func (c *codec) duration(name string, v *time.Duration) {
	if c.mode == dumping {
		c.dumpText(name, v.String())
		return
	}
	c.int64(name, (*int64)(v))
}

func (c *codec) float(name string, v *float64) {
	switch c.mode {
	case encoding:
		c.buf = binary.LittleEndian.AppendUint64(c.buf, math.Float64bits(*v))
	case decoding:
		*v = 0
		if len(c.buf) == 0 {
			return
		}
		if b := c.read(8); b != nil {
			*v = math.Float64frombits(binary.LittleEndian.Uint64(b))
		}
		if math.IsNaN(*v) || math.IsInf(*v, 0) {
			c.fail()
		}
	case dumping:
		c.member(name)
		c.buf = strconv.AppendFloat(c.buf, *v, 'f', -1, 64)
	}
}

func (c *codec) bytes(name string, v *[]byte) {
	switch c.mode {
	case encoding:
		c.buf = append(binary.AppendUvarint(c.buf, uint64(len(*v))), *v...)
	case decoding:
		*v = c.read(c.readUvarint())
	case dumping:
		c.dumpText(name, string(*v))
	}
}

func (c *codec) string(name string, v *string) {
	switch c.mode {
	case encoding:
		c.buf = append(binary.AppendUvarint(c.buf, uint64(len(*v))), *v...)
	case decoding:
		*v = string(c.read(c.readUvarint()))
	case dumping:
		c.dumpText(name, *v)
	}
}

// binary is bytes that are not text.
func (c *codec) binary(name string, v *[]byte) {
	if c.mode != dumping {
		c.bytes(name, v)
	} else {
		c.dumpText(name, hex.EncodeToString(*v))
	}
}

// secret is a string that a dump does not show.
func (c *codec) secret(name string, v *string) {
	if c.mode != dumping {
		c.string(name, v)
	} else if *v != "" {
		c.dumpText(name, "(hidden)")
	}
}

// url is a string whose credentials, if it has any, a dump does not show.
func (c *codec) url(name string, v *string) {
	if c.mode != dumping {
		c.string(name, v)
	} else {
		c.dumpText(name, redact.URL(*v))
	}
}

// fixed is bytes of a known length, stored without it.
func (c *codec) fixed(name string, v []byte) {
	switch c.mode {
	case encoding:
		c.buf = append(c.buf, v...)
	case decoding:
		copy(v, c.read(uint64(len(v))))
	case dumping:
		c.dumpText(name, hex.EncodeToString(v))
	}
}

func (c *codec) bool(name string, v *bool) {
	switch c.mode {
	case encoding:
		var b byte
		if *v {
			b = 1
		}
		c.buf = append(c.buf, b)
	case decoding:
		*v = c.readUvarint() != 0
	case dumping:
		c.member(name)
		c.buf = strconv.AppendBool(c.buf, *v)
	}
}

// enum is an index into names. One beyond them comes from a newer version.
func enum[T ~byte](c *codec, name string, v *T, names []string) {
	switch c.mode {
	case encoding:
		c.buf = append(c.buf, byte(*v))
	case decoding:
		n := c.readUvarint()
		if n >= uint64(len(names)) {
			n, c.buf, c.err = 0, nil, ErrNewer
		}
		*v = T(n)
	case dumping:
		c.dumpText(name, names[*v])
	}
}

// list is a count and that many elements, each at least one byte long.
func list[T any](c *codec, name string, v *[]T, element func(*codec, string, *T)) {
	switch c.mode {
	case encoding:
		c.buf = binary.AppendUvarint(c.buf, uint64(len(*v)))
	case decoding:
		*v = nil
		if n := c.readUvarint(); n > uint64(len(c.buf)) {
			c.fail()
		} else if n > 0 {
			*v = make([]T, n)
		}
	case dumping:
		c.member(name)
		c.buf = append(c.buf, '[')
	}
	for i := range *v {
		element(c, "", &(*v)[i])
	}
	if c.mode == dumping {
		c.buf = append(c.buf, ']')
	}
}

// group gathers fields into one JSON object in a dump. It leaves no mark on disk.
func (c *codec) group(name string, fields func(*codec)) {
	if c.mode != dumping {
		fields(c)
		return
	}
	c.member(name)
	c.buf = append(c.buf, '{')
	fields(c)
	c.buf = append(c.buf, '}')
}
