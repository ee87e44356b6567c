package track

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

const (
	groupFixes = 8
	// chunkFixes weighs the 48 bytes that describe a chunk against how tightly its box fits.
	chunkFixes = 128
	// maxChunkFixes is how far late fixes may swell a chunk before it is split.
	maxChunkFixes = 192

	headBytes = 9
	// maxWidth lets one 64-bit load read any value. Times take at most 46 bits, and coordinates 35.
	maxWidth = 56
)

// A chunk is a run of fixes, packed. The zero value has none.
//
//	+-------+-----------+-----------+---------+---------+---
//	| count | lat int32 | lon int32 | group 1 | group 2 | ...
//	+-------+-----------+-----------+---------+---------+---
//
// A vehicle tends to keep its velocity, and a device its interval. So each time, latitude and
// longitude is stored as the change in its step from the fix before, in zigzag form. A group has
// those of 8 fixes, or of fewer at the end, as three columns. Each is a byte for the width of its
// largest value, and then the values at that width. So a stop or a gap widens only one group.
type chunk struct {
	data     string
	from, to int64
	box      Box
}

func (c *chunk) len() int {
	if c.data == "" {
		return 0
	}
	return int(c.data[0])
}

// A trend is the last value of a column, and the step that led to it.
type trend struct{ value, step int64 }

// trends has those of the time, the latitude and the longitude.
type trends [3]trend

// pack returns a chunk of one or more fixes.
func pack(fixes []Fix) (c chunk) {
	c.extend(new(trends), fixes)
	return c
}

// extend adds later fixes to a chunk of whole groups, whose trends are t.
func (c *chunk) extend(t *trends, fixes []Fix) {
	var space [1024]byte
	b := append(space[:0], c.data...)
	if first := fixes[0]; len(b) == 0 {
		b = binary.LittleEndian.AppendUint32(append(b, 0), uint32(first.Lat))
		b = binary.LittleEndian.AppendUint32(b, uint32(first.Lon))
		c.from, c.box, *t = first.Time, nowhere, startAt(first)
	}
	for group := range slices.Chunk(fixes, groupFixes) {
		var columns [3][groupFixes]int64
		for i, f := range group {
			columns[0][i], columns[1][i], columns[2][i] = f.Time, int64(f.Lat), int64(f.Lon)
		}
		for i := range columns {
			b = t[i].write(b, columns[i][:len(group)])
		}
	}
	b[0] += byte(len(fixes))
	c.data, c.to, c.box = string(b), fixes[len(fixes)-1].Time, c.box.with(fixes)
}

func startAt(f Fix) trends {
	return trends{{value: f.Time}, {value: int64(f.Lat)}, {value: int64(f.Lon)}}
}

// write appends one column of a group. It overwrites the values.
func (t *trend) write(b []byte, values []int64) []byte {
	var all uint64
	for i, v := range values {
		step := v - t.value
		change := step - t.step
		values[i], *t = change<<1^change>>63, trend{v, step}
		all |= uint64(values[i])
	}
	width := uint(bits.Len64(all))
	b = append(b, byte(width))
	var word uint64
	var held uint
	for _, v := range values {
		word, held = word|uint64(v)<<held, held+width
		whole := held / 8
		b = binary.LittleEndian.AppendUint64(b, word)[:len(b)+int(whole)]
		word, held = word>>(8*whole), held%8
	}
	if held > 0 {
		b = append(b, byte(word))
	}
	return b
}

// appendFixes decodes the chunk. A start does not check the groups that it copies, so no bytes may make this panic.
func (c *chunk) appendFixes(dst []Fix) []Fix {
	data, n := c.data, c.len()
	if n == 0 {
		return dst
	}
	position := load(data, 1)
	t, at := startAt(Fix{c.from, int32(position), int32(position >> 32)}), headBytes
	dst = slices.Grow(dst, n)
	for ; n > 0; n -= groupFixes {
		var columns [3][groupFixes]int64
		size := min(n, groupFixes)
		for i := range columns {
			at = t[i].read(data, at, columns[i][:size])
		}
		for i := range size {
			dst = append(dst, Fix{columns[0][i], int32(columns[1][i]), int32(columns[2][i])})
		}
	}
	return dst
}

// read fills values from the column at an offset, and returns the offset of the next.
func (t *trend) read(data string, at int, values []int64) int {
	width := uint(min(byte(load(data, at)), maxWidth))
	mask, bit := uint64(1)<<width-1, uint(at+1)*8
	value, step := t.value, t.step
	for i := range values {
		zigzag := load(data, int(bit/8)) >> (bit % 8) & mask
		step += int64(zigzag>>1) ^ -int64(zigzag&1)
		value += step
		values[i], bit = value, bit+width
	}
	*t = trend{value, step}
	return int(bit+7) / 8
}

// load reads 8 bytes, with zeros for any past the end.
func load(data string, at int) (word uint64) {
	if at+8 <= len(data) {
		return binary.LittleEndian.Uint64([]byte(data[at : at+8])) // the compiler makes no copy
	}
	for i := len(data) - 1; i >= at; i-- {
		word = word<<8 | uint64(data[i])
	}
	return word
}
