package script

import (
	"container/list"
	"strings"
	"sync"
)

// The bounds of a Cache. A client that meets NOSCRIPT sends its script again.
const (
	maxCachedScripts = 4096
	maxCachedSource  = 4 << 20
)

// Cache holds the most recently used programs. The zero Cache is ready, and
// it is safe for concurrent use.
type Cache struct {
	mu     sync.Mutex
	bySHA  map[string]*list.Element
	recent list.List // of *Program, the latest first
	source int       // bytes of source in recent
}

// Load returns the program of a source, compiling it unless it is cached.
func (c *Cache) Load(source string) (*Program, error) {
	if p, ok := c.Find(SHA(source)); ok && p.Source == source {
		return p, nil
	}
	p, err := Compile(source)
	if err != nil {
		return nil, err
	}
	c.add(p)
	return p, nil
}

func (c *Cache) add(p *Program) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySHA[p.SHA] != nil {
		return
	}
	if c.bySHA == nil {
		c.bySHA = map[string]*list.Element{}
	}
	c.bySHA[p.SHA] = c.recent.PushFront(p)
	c.source += len(p.Source)
	for len(c.bySHA) > maxCachedScripts || c.source > maxCachedSource {
		oldest := c.recent.Remove(c.recent.Back()).(*Program)
		delete(c.bySHA, oldest.SHA)
		c.source -= len(oldest.Source)
	}
}

// Find returns the program of a SHA, given in either case.
func (c *Cache) Find(sha string) (*Program, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, ok := c.bySHA[strings.ToLower(sha)]
	if !ok {
		return nil, false
	}
	c.recent.MoveToFront(element)
	return element.Value.(*Program), true
}

// Source is Find for a caller that wants only the text.
func (c *Cache) Source(sha string) (string, bool) {
	p, ok := c.Find(sha)
	if !ok {
		return "", false
	}
	return p.Source, true
}

// Flush forgets every program.
func (c *Cache) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bySHA, c.source = nil, 0
	c.recent.Init()
}
