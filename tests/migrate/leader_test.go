package migrate

import (
	"crypto/md5"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/tidwall/redcon"

	"latlng/tests/harness"
)

// A leader plays Tile38's side of replication, with its flaws. A latlng behind it holds the objects, and answers reads.
type leader struct {
	t        *testing.T
	listener net.Listener
	password string
	store    *harness.Server
	writer   *harness.Client

	mu      sync.Mutex
	id      string
	log     []byte
	fences  [][]string // SETHOOKs and SETCHANs
	conns   []net.Conn
	streams []net.Conn
	objects int                  // as SERVER has it
	loading int                  // how many more SERVERs are refused
	before  func(words []string) // called, without the lock, before each command is answered
}

func startLeader(t *testing.T, password string, config *tls.Config) *leader {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	l := &leader{t: t, listener: listener, password: password, id: "first", store: harness.Start(t, "--storage", "memory")}
	l.writer = l.store.Dial()
	t.Cleanup(func() {
		listener.Close()
		l.hangUp()
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go l.serve(conn)
		}
	}()
	return l
}

func (l *leader) addr() string          { return l.listener.Addr().String() }
func (l *leader) dial() *harness.Client { return l.store.Dial() }

func (l *leader) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

func (l *leader) write(words ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch name := strings.ToUpper(words[0]); name {
	case "SETHOOK", "SETCHAN", "DELHOOK", "DELCHAN":
		l.fences = slices.DeleteFunc(l.fences, func(f []string) bool { return f[1] == words[1] })
		if strings.HasPrefix(name, "SET") {
			l.fences = append(l.fences, words)
		}
	default:
		_, _ = l.writer.Try(boxed(words)...) // Tile38 logs some things that latlng refuses
		if name == "JDEL" {
			return
		}
		if name == "FLUSHDB" {
			l.fences = nil
		}
	}
	l.grow(encode(words...))
}

func (l *leader) grow(data []byte) {
	l.log = append(l.log, data...)
	for _, conn := range l.streams {
		stream(conn, data)
	}
}

// stream sends part of the log with a message at short intervals, as a busy channel causes.
func stream(conn net.Conn, data []byte) {
	var wire []byte
	for piece := range slices.Chunk(data, 37) {
		wire = append(append(wire, piece...), encode("PUBLISH", "news", "{}")...)
	}
	_, _ = conn.Write(wire) // the follower may have gone
}

func (l *leader) shrink() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.log = nil
	for _, key := range l.writer.Do("KEYS", "*").([]any) {
		for _, item := range l.writer.Do("SCAN", key, "LIMIT", 1e5).([]any)[1].([]any) {
			o := append(item.([]any), []any{})
			words := []string{"set", key.(string), o[0].(string)}
			for pair := range slices.Chunk(o[2].([]any), 2) {
				words = append(words, "field", pair[0].(string), pair[1].(string))
			}
			if ttl := l.writer.Do("TTL", key, o[0]).(int); ttl >= 0 {
				words = append(words, "ex", strconv.Itoa(ttl))
			}
			form := "string"
			if strings.HasPrefix(o[1].(string), `{"type"`) {
				form = "object"
			}
			l.log = append(l.log, encode(append(words, form, o[1].(string))...)...)
		}
	}
	for _, f := range l.fences {
		l.log = append(l.log, encode(f...)...)
	}
	for _, conn := range l.streams {
		conn.Close()
	}
}

func (l *leader) restart() {
	l.change(func() { l.loading = 2 })
	l.hangUp()
}

func (l *leader) hangUp() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		conn.Close()
	}
}

func (l *leader) serve(conn net.Conn) {
	defer conn.Close()
	l.change(func() { l.conns = append(l.conns, conn) })
	store, err := redis.Dial("tcp", l.store.Addr)
	if err != nil {
		return
	}
	defer store.Close()
	signedIn, inJSON := l.password == "", false
	for reader := redcon.NewReader(conn); ; {
		command, err := reader.ReadCommand()
		if err != nil {
			return
		}
		var words []string
		for _, word := range command.Args {
			words = append(words, string(word))
		}
		var before func([]string)
		if l.change(func() { before = l.before }); before != nil {
			before(words)
		}
		var reply any
		switch {
		case words[0] == "AUTH":
			if signedIn, reply = words[1] == l.password, "OK"; !signedIn {
				reply = redis.Error("ERR invalid password")
			}
		case !signedIn:
			reply = redis.Error("ERR authentication required")
		case words[0] == "AOF":
			l.change(func() { l.startStream(conn, words[1]) })
			continue
		case words[0] == "OUTPUT":
			inJSON = words[1] == "json"
			fallthrough
		default:
			if l.change(func() { reply = l.answer(words, inJSON) }); reply == nil {
				if reply, err = store.Do(words[0], boxed(words[1:])...); err != nil {
					reply = redis.Error(err.Error())
				}
			}
		}
		_, _ = conn.Write(appendReply(nil, reply)) // the next read fails too
	}
}

func (l *leader) startStream(conn net.Conn, position string) {
	offset, _ := strconv.Atoi(position)
	if offset > len(l.log) {
		fmt.Fprint(conn, "-ERR pos is too big\r\n")
		return
	}
	fmt.Fprint(conn, "+OK\r\n")
	stream(conn, l.log[offset:])
	l.streams = append(l.streams, conn)
}

// answer returns nil for what the store answers.
func (l *leader) answer(words []string, inJSON bool) any {
	switch words[0] {
	case "SERVER":
		if l.loading > 0 {
			l.loading--
			return redis.Error("LOADING Tile38 is loading the dataset in memory")
		}
		return []string{"aof_size", strconv.Itoa(len(l.log)), "id", l.id, "num_objects", strconv.Itoa(l.objects)}
	case "AOFMD5":
		offset, _ := strconv.Atoi(words[1])
		size, _ := strconv.Atoi(words[2])
		if offset+size > len(l.log) {
			return redis.Error("EOF")
		}
		return fmt.Sprintf("%x", md5.Sum(l.log[offset:offset+size]))
	case "HOOKS", "CHANS":
		return l.list(words[0], inJSON)
	}
	return nil
}

func (l *leader) list(command string, inJSON bool) any {
	type document struct {
		Name string `json:"name"`
		TTL  int    `json:"ttl"`
	}
	rows, documents := []any{}, []document{}
	for _, f := range l.fences {
		if f[0] != "SET"+strings.TrimSuffix(command, "S") {
			continue
		}
		urls, meta, ttl, rest := []string{"local://" + f[1]}, []string{}, -1, f[2:]
		if command == "HOOKS" {
			urls, rest = strings.Split(f[2], ","), f[3:]
		}
		for ; rest[0] == "META"; rest = rest[3:] {
			meta = append(meta, rest[1:3]...)
		}
		if rest[0] == "EX" {
			ttl, _ = strconv.Atoi(rest[1])
			ttl, rest = ttl-1, rest[2:]
		}
		rows, documents = append(rows, []any{f[1], rest[1], urls, rest, meta}), append(documents, document{f[1], ttl})
	}
	if inJSON {
		text, _ := json.Marshal(map[string][]document{strings.ToLower(command): documents})
		return text
	}
	return rows
}

func appendReply(dst []byte, reply any) []byte {
	switch reply := reply.(type) {
	case redis.Error:
		return redcon.AppendError(dst, string(reply))
	case int64:
		return redcon.AppendInt(dst, reply)
	case []any:
		dst = redcon.AppendArray(dst, len(reply))
		for _, element := range reply {
			dst = appendReply(dst, element)
		}
		return dst
	}
	return redcon.AppendAny(dst, reply)
}

func encode(words ...string) []byte { return redcon.AppendAny(nil, words) }

func boxed(words []string) (all []any) {
	for _, word := range words {
		all = append(all, word)
	}
	return all
}
