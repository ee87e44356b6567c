package migrate

import (
	"crypto/md5"
	"encoding/hex"
	"errors"
	"hash"
	"strings"
)

// checksumBlock is small enough that summing one does not hold up the leader.
const checksumBlock = 4 << 20

// checksums remembers the part of the leader's log that has been read. After AOFSHRINK an offset
// means something else, and nothing but the log's MD5 shows it.
type checksums struct {
	size   int64
	blocks []string
	tail   hash.Hash // of what follows the last whole block
}

func newChecksums() *checksums { return &checksums{tail: md5.New()} }

func (c *checksums) add(data []byte) {
	for len(data) > 0 {
		n := min(len(data), int(checksumBlock-c.size%checksumBlock))
		c.tail.Write(data[:n])
		if data, c.size = data[n:], c.size+int64(n); c.size%checksumBlock == 0 {
			c.blocks = append(c.blocks, hex.EncodeToString(c.tail.Sum(nil)))
			c.tail.Reset()
		}
	}
}

// match reports whether the leader's log still has what was read, in the blocks that reach past an offset.
func (c *checksums) match(leader *client, from int64) (bool, error) {
	for i := len(c.blocks); i >= int(from/checksumBlock); i-- {
		start, want := int64(i)*checksumBlock, hex.EncodeToString(c.tail.Sum(nil))
		if i < len(c.blocks) {
			want = c.blocks[i]
		}
		if size := min(checksumBlock, c.size-start); size > 0 {
			if same, err := logHasSum(leader, start, size, want); !same {
				return false, err
			}
		}
	}
	return true, nil
}

func logHas(leader *client, offset int64, text []byte) (bool, error) {
	sum := md5.Sum(text)
	return logHasSum(leader, offset, int64(len(text)), hex.EncodeToString(sum[:]))
}

func logHasSum(leader *client, offset, size int64, sum string) (bool, error) {
	reply, err := leader.do("AOFMD5", decimal(offset), decimal(size))
	if refusal, ok := errors.AsType[Refusal](err); ok && strings.HasSuffix(string(refusal), "EOF") {
		return false, nil
	}
	return err == nil && reply.String() == sum, err
}
