package record

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
)

const (
	// packBytes is the size of the jobs at which a pack is closed. More would compress no better.
	packBytes = 128 << 10
	// maxUnpacked is the most that a batch can hold.
	maxUnpacked = 1 << 30
)

// A Compression is a way to make bytes smaller. Its values are on disk.
type Compression byte

// The kinds of compression.
const (
	S2   Compression = iota // quick enough to run under the engine's lock
	Zstd                    // half the size, in four times as long
)

var compressionNames = []string{"s2", "zstd"}

// A Compressor keeps the tables of Zstd from one call to the next. The zero value is ready.
type Compressor struct {
	// Their options are constant and valid, so making them cannot fail.
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

// Compress returns src compressed, in the space of dst if that is enough. It adds no checksum.
func (z *Compressor) Compress(c Compression, dst, src []byte) []byte {
	if c == S2 {
		return s2.Encode(dst[:cap(dst)], src)
	}
	if z.encoder == nil {
		z.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false),
			zstd.WithWindowSize(2*packBytes), zstd.WithEncoderConcurrency(1))
	}
	return z.encoder.EncodeAll(src, dst[:0])
}

// Decompress undoes Compress.
func (z *Compressor) Decompress(c Compression, dst, src []byte) (out []byte, err error) {
	if c == S2 {
		out, err = s2.Decode(dst[:cap(dst)], src)
	} else {
		if z.decoder == nil {
			z.decoder, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxUnpacked), zstd.WithDecoderConcurrency(1))
		}
		out, err = z.decoder.DecodeAll(src, dst[:0])
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return out, nil
}

// WebhookPack is a run of WebhookEnqueue records, compressed. The events of one batch are much alike.
type WebhookPack struct {
	// Index lets a reader count the jobs, or pass over them, without decompressing. For each it has
	// a uvarint: twice the step from the job before, plus its lane.
	Index       []byte
	Compression Compression
	Data        []byte
}

// Kind implements Record.
func (*WebhookPack) Kind() Kind { return KindWebhookPack }

func (r *WebhookPack) fields(c *codec) {
	c.bytes("index", &r.Index)
	enum(c, "compression", &r.Compression, compressionNames)
	c.bytes("data", &r.Data)
}

// Jobs yields the number and the lane of each job.
func (r *WebhookPack) Jobs(yield func(uint64, Lane) bool) {
	var job uint64
	for index := r.Index; len(index) > 0; {
		step, n := binary.Uvarint(index)
		if job += step >> 1; n <= 0 || !yield(job, Lane(step&1)) {
			return
		}
		index = index[n:]
	}
}

// A Packer rewrites batches with their jobs in packs. The zero value is ready, and uses S2.
type Packer struct {
	Compression Compression

	out        Batch
	pack       WebhookPack
	jobs       []byte // the records of the open pack
	count      int
	last       uint64
	compressor Compressor
}

// Pack returns a batch that means the same as the given one and is no longer. It is valid until the
// next call. A job moves behind the records that say nothing about hooks or jobs, and no others.
func (p *Packer) Pack(batch []byte) []byte {
	p.out.Truncate(0)
	for rest := batch; len(rest) > 0; {
		kind, _, after, err := split(rest)
		if err != nil {
			return batch // whoever reads it will say so
		}
		whole := rest[:len(rest)-len(after)]
		if rest = after; kind == KindWebhookEnqueue && len(whole) < packBytes {
			p.add(whole)
			continue
		}
		if kind.AboutOutbox() {
			p.close()
		}
		p.out.c.buf = append(p.out.c.buf, whole...)
	}
	p.close()
	return p.out.Bytes()
}

func (p *Packer) add(whole []byte) {
	job := PeekJob(whole)
	if job.Job < p.last || len(p.jobs) >= packBytes {
		p.close()
	}
	p.pack.Index = binary.AppendUvarint(p.pack.Index, (job.Job-p.last)<<1|uint64(job.Lane))
	p.jobs, p.last = append(p.jobs, whole...), job.Job
	p.count++
}

// close writes the open pack, or its jobs as they are if that is shorter.
func (p *Packer) close() {
	start := p.out.Len()
	if p.count > 1 {
		space := slices.Grow(p.pack.Data[:0], s2.MaxEncodedLen(len(p.jobs)))
		p.pack.Compression, p.pack.Data = p.Compression, p.compressor.Compress(p.Compression, space, p.jobs)
		p.out.Add(&p.pack)
	}
	if size := p.out.Len() - start; size == 0 || size > len(p.jobs) {
		p.out.c.buf = append(p.out.c.buf[:start], p.jobs...)
	}
	p.pack.Index, p.jobs, p.count, p.last = p.pack.Index[:0], p.jobs[:0], 0, 0
}
