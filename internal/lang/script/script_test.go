package script

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"latlng/internal/lang/filter"
	"latlng/internal/spatial/geo"
)

// echo is a server whose every command replies with its first argument, as RESP.
func echo(words [][]byte) ([]byte, error) {
	if len(words) == 1 {
		return nil, errors.New("refused")
	}
	return words[1], nil
}

// outcome returns a script's result as JSON, or its error.
func outcome(source string, limits Limits) string {
	p, err := Compile(source)
	if err != nil {
		return err.Error()
	}
	v, err := p.Run(bytes.Fields([]byte("k1 k2")), bytes.Fields([]byte("a")), limits, echo)
	if err != nil {
		return err.Error()
	}
	return string(v.AppendJSON(nil))
}

func expect(t *testing.T, cases map[string]string) {
	t.Helper()
	for source, want := range cases {
		if got := outcome(source, Limits{Memory: 64 << 20}); got != want {
			t.Errorf("%.100s\n got %.200s\nwant %s", source, got, want)
		}
	}
}

// The rewriter must not change what a script means.
func TestLanguage(t *testing.T) {
	expect(t, map[string]string{
		`return {KEYS[2], ARGV[1], #KEYS}`:                                                       `["k2","a",2]`,
		`return 1 .. "a" .. 2.5`:                                                                 `"1a2.5"`,
		`local function two() return "a", "b" end return "x" .. two()`:                           `"xa"`,
		`return (function(...) return {"x" .. ..., ...} end)("a", "b")`:                          `["xa","a","b"]`,
		`local function none() end return {[1] = 1, [1 + 1] = 2, none()}`:                        `[1,2]`,
		`local t = {1, 2} t[1], t[2] = t[2], t[1] return t`:                                      `[2,1]`,
		`local t, i = {}, 1 i, t[i] = 2, "x" return {i, t[1]}`:                                   `[2,"x"]`,
		`local n = 0 local function k() n = n + 1 return n end local t = {} t[k()] = 1 return n`: `1`,
		`local function f(n) return n < 2 and 1 or n * f(n - 1) end return f(5)`:                 `120`,
		`local o = {n = 2} function o:twice(x) return self.n * x end return o:twice(4)`:          `8`,
		`local o = {a = {}} function o.a.f() return 1 end return o.a.f()`:                        `1`,
		`local s = "" for k, v in pairs({x = 1}) do s = s .. k .. type(v) end return s`:          `"xnumber"`,
		`local t = {} repeat local n = #t t[n + 1] = n until n == 1 return t`:                    `[0,1]`,
		`local n = 0 local function up() n = n + 1 end pcall(error, "x") up() return n`:          `1`,
		`return {pcall(error, {code = 1})}`:                                                      `[false,{"code":1}]`,
		`return {xpcall(function() error("a", 0) end, function(e) return e .. "b" end)}`:         `[false,"ab"]`,
		`return {xpcall(function() return 1, 2 end, error)}`:                                     `[true,1,2]`,
		"local x\nreturn 'a' .. x":                                                               `script:2: attempt to concatenate a nil value`,
		`return (`:                                                                               `script at EOF: syntax error`,
	})
}

func TestLibraries(t *testing.T) {
	expect(t, map[string]string{
		`return {("hello"):find("l+")}`:                                                                          `[3,4]`,
		`return {("a.b"):find(".", 1, true)}`:                                                                    `[2,2]`,
		`return {("abab"):find("(a)()", -2)}`:                                                                    `[3,3,"a",4]`,
		`return {("k = v"):match("^(%w+)%s*=%s*(%w+)$")}`:                                                        `["k","v"]`,
		`return ("  x y "):match("^%s*(.-)%s*$")`:                                                                `"x y"`,
		`return ("f(a(b))c"):match("%b()")`:                                                                      `"(a(b))"`,
		`return ("THE (quick) fox"):match("%f[%a]%l+")`:                                                          `"quick"`,
		`return {([[say "hi"]]):match("([\"'])(.-)%1")}`:                                                         `["\"","hi"]`,
		`return {("a-]z"):match("[%-]"), ("a]"):match("[]]"), ("ab1"):match("[^a-c]"), ("a1"):match("%A")}`:      `["-","]","1","1"]`,
		`return ("color"):match("colou?r") and not ("x"):match("^y")`:                                            `true`,
		`local t = {} for a, b in ("a=1,b=2"):gmatch("(%a)=(%d)") do t[a] = b end return t`:                      `{"a":"1","b":"2"}`,
		`return {("abc"):gsub("%w", "%0%%", 2)}`:                                                                 `["a%b%c",2]`,
		`return {("ab"):gsub("", "-")}`:                                                                          `["-a-b-",3]`,
		`return {("aaa"):gsub("^a", "b")}`:                                                                       `["baa",1]`,
		`return (("a b"):gsub("(%w) (%w)", "%2 %1"))`:                                                            `"b a"`,
		`return (("$x $y"):gsub("%$(%w)", {x = 1}))`:                                                             `"1 $y"`,
		`return (("ab"):gsub(".", string.upper))`:                                                                `"AB"`,
		`return ("a"):find("[a")`:                                                                                `script:1: malformed pattern`,
		`return ("%5.2f|%-3d|%s|%x|%c%%"):format(1.005e1, 7, 1.5, 255, 65)`:                                      `"10.05|7  |1.5|ff|A%"`,
		`return ("%999d"):format(1)`:                                                                             `script:1: invalid option '%999d' to 'format'`,
		`return ("ab"):rep(2) .. ("x"):rep(-1) .. ("abc"):sub(-2):reverse()`:                                     `"ababcb"`,
		`local t = {3, 1} table.insert(t, 2) table.insert(t, 1, 9) table.sort(t) return table.concat(t, ",", 2)`: `"2,3,9"`,
		`local t = {1, 2} table.sort(t, function(a, b) return a > b end) return t`:                               `[2,1]`,
		`local t = {} for i = 1, 70000 do t[i] = "x" end return #table.concat(t)`:                                `70000`,
		`return json.encode({a = {}, b = {1, "x\n"}})`:                                                           `"{\"a\":[],\"b\":[1,\"x\\n\"]}"`,
		`return json.decode('{"a":[1,{"b":true}]}').a[2].b`:                                                      `true`,
		`return select(2, json.decode("{"))`:                                                                     `"invalid JSON"`,
		`return {tonumber("1e3"), tonumber("0x1e"), tonumber("1e", 16), tonumber("e") == nil}`:                   `[1000,30,30,true]`,
		`return {0/0, 1e300, {}}`:                                                                                `[null,1e+300,{}]`,
		`return redis.call("X", "*4\r\n:1\r\n$0\r\n\r\n$-1\r\n+OK\r\n")`:                                         `[1,"",false,{"ok":"OK"}]`,
		`return tile38.pcall("X").err`:                                                                           `"refused"`,
		`return tile38.call("X")`:                                                                                `script:1: refused`,
		`error(tile38.error_reply("NOPE at all"))`:                                                               `NOPE at all`,
	})
}

func TestClock(t *testing.T) {
	expect(t, map[string]string{
		`local began = os.clock() while os.clock() == began do end return os.clock() > began`: `true`,
		`return os.difftime(10, 3)`: `7`,
	})
}

func TestSandbox(t *testing.T) {
	for name := range strings.FieldsSeq(`os.execute os.exit os.getenv os.remove os.rename os.setenv os.tmpname
		io debug package coroutine channel _G load loadstring loadfile dofile require module
		print getfenv setfenv getmetatable setmetatable rawset collectgarbage newproxy string.dump math.randomseed ("").__index`) {
		expect(t, map[string]string{"return type(" + name + ")": `"nil"`})
	}
	for _, attempt := range []string{
		`leak = 1`, `function leak() end`, `tostring = 1`, `string.leak = 1`, `os.clock = 1`, `function math.leak() end`, `tile38.call = 1`,
		`("").leak = 1`, `table.insert(json, 1)`, `table.insert(ARGV, 1)`, `KEYS.leak = 1`,
	} {
		outcome("pcall(function() "+attempt+" end)", Limits{}) // ends well, so that its machine is used again
		expect(t, map[string]string{
			`return {leak or string.leak or math.leak or ("").leak or json[1] or ARGV[2] or KEYS.leak or 0,
				type(tostring), type(tile38.call)}`: `[0,"function","function"]`,
		})
	}
}

func TestMemoryLimit(t *testing.T) {
	const limit = 4 << 20
	for _, source := range []string{
		`return ("x"):rep(1e15)`,
		`local s = "x" while true do s = s .. s end`,
		`local t = {} t[6e7] = 1`,
		`return {[6e7] = 1}`,
		`table.insert({}, 6e7, 1)`,
		`local t = {} for i = 1, 1e9 do t[i] = i end`,
		`local t = {} for i = 1, 1e9 do t[i + 0.5] = true end`,
		`local t = {} while true do table.insert(t, 1) end`,
		`local t while true do t = {t} end`,
		`local t while true do local u = {} u.x = t t = u end`,
		`local f while true do local g = f f = function() return g end end`,
		`local f while true do local g = f local function h() return g end f = h end`,
		`local s = ("x"):rep(1e5) return (s:gsub(".", s))`,
		`local s, t = ("x"):rep(1e5), {} for i = 1, 1e4 do t[i] = s end return table.concat(t)`,
		`local s, t = ("x"):rep(1e5), {} for i = 1, 1e4 do t[i] = s end return t`,
		`local s, t = ("x"):rep(1e5), {} for i = 1, 1e4 do t[i] = s:upper() end`,
		`local s, t = ("x"):rep(1e5), {} for i = 1, 1e4 do t[i] = select(2, pcall(function() error(s) end)) end`,
		`local s = "x" while true do s = ("%s%s"):format(s, s) end`,
		`local t = {} for i = 1, 60 do t = {t, t} end return json.encode(t)`,
		`return json.decode("[" .. ("[],"):rep(3e5) .. "0]")`,
		`while true do tile38.call("X", ":1\r\n") end`,
		`while true do pcall(string.rep, "x", 1e15) end`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := outcome(source, Limits{Memory: limit})
		runtime.ReadMemStats(&after)
		if used := after.TotalAlloc - before.TotalAlloc; got != ErrMemory.Error() || used > 6*limit {
			t.Errorf("%s: %.80s, after allocating %d bytes", source, got, used)
		}
	}
}

func TestEndlessScriptsEnd(t *testing.T) {
	for _, source := range []string{
		`while true do end`,
		`::again:: goto again`,
		`local function f() return f() end f()`,
		`while true do pcall(function() while true do end end) end`,
		`xpcall(function() while true do end end, function() while true do end end)`,
		`return ("a"):rep(200):find(("a*"):rep(30) .. "b")`,
		`return ("a"):rep(200):gsub((".-"):rep(30) .. "b", "")`,
	} {
		if got := outcome(source, Limits{Steps: 10_000}); got != ErrSteps.Error() {
			t.Errorf("%s, by steps: %s", source, got)
		}
		if got := outcome(source, Limits{Deadline: time.Now().Add(5 * time.Millisecond)}); got != ErrTime.Error() {
			t.Errorf("%s, by time: %s", source, got)
		}
	}
}

func TestShapeLimits(t *testing.T) {
	for source, want := range map[string]string{
		`local function f() return 1 + f() end return f()`:     "stack overflow",
		`local function f() assert(pcall(f)) end f()`:          "script:1",
		`return unpack({}, 1, 1e9)`:                            "overflow",
		`local t = {} t[1] = t return t`:                       "contains itself",
		`return json.decode(("["):rep(500) .. ("]"):rep(500))`: "nested more than 100 deep",
		`return ("a"):rep(500):find(("a?"):rep(500))`:          "pattern too complex",
		`return type`: "Unsupported lua type: function",
		"return " + strings.Repeat("{", 9999) + strings.Repeat("}", 9999): "nested more than 200 deep",
		strings.Repeat("do ", 5000) + strings.Repeat("end ", 5000):        "nested more than 200 deep",
		strings.Repeat(" ", MaxSource+1):                                  "longer than 65536 bytes",
	} {
		if got := outcome(source, Limits{Memory: 64 << 20}); !strings.Contains(got, want) {
			t.Errorf("%.60s: got %.100s, want %s", source, got, want)
		}
	}
}

func TestCondition(t *testing.T) {
	g, err := geo.Parse([]byte(`{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2,3]},"properties":{"a":{"b":4}}}`))
	if err != nil {
		t.Fatal(err)
	}
	fields, _ := filter.Merge(nil, nil, []filter.Edit{{Name: []byte("n"), Value: filter.ParseValue([]byte("5"))}})
	for source, want := range map[string]string{
		`return ID == "v" and FIELDS.z == 3 and PROPERTIES.a.b == 4 and FIELDS.n == 5 and FIELDS.m == nil`: "true <nil>",
		`return table.remove(ARGV) == "x"`: "true <nil>",
		`return 0`:                         "false <nil>",
		`return {}`:                        "false <nil>",
		`return FIELDS.m > 1`:              "false script:1: attempt to compare number with nil",
		`tile38.call("X")`:                 "false script:1: commands are not supported in WHEREEVAL",
	} {
		p, err := Compile(source)
		if err != nil {
			t.Fatal(err)
		}
		condition := p.Condition([][]byte{[]byte("x")}, &Limits{Steps: 100})
		for range 200 { // each object has a budget, and an ARGV, of its own
			if got := fmt.Sprintln(condition([]byte("v"), g, fields, filter.Zone{})); got != want+"\n" {
				t.Fatalf("%s: got %s", source, got)
			}
		}
	}
}

func TestCacheKeepsWhatIsUsed(t *testing.T) {
	var cache Cache
	source := func(i int) string { return fmt.Sprint("return ", i, strings.Repeat(" ", MaxSource/2)) }
	for i := range 2 * maxCachedSource / (MaxSource / 2) {
		if _, err := cache.Load(source(i)); err != nil {
			t.Fatal(err)
		}
		if _, ok := cache.Find(strings.ToUpper(SHA(source(0)))); !ok {
			t.Fatalf("the script in use was dropped for number %d", i)
		}
	}
	if _, ok := cache.Find(SHA(source(1))); ok || cache.source > maxCachedSource {
		t.Errorf("the cache holds %d bytes, and an unused script: %v", cache.source, ok)
	}
}

func BenchmarkCondition(b *testing.B) {
	p, err := Compile(`return FIELDS.n == 5`)
	if err != nil {
		b.Fatal(err)
	}
	fields, _ := filter.Merge(nil, nil, []filter.Edit{{Name: []byte("n"), Value: filter.ParseValue([]byte("5"))}})
	condition := p.Condition(nil, &Limits{Deadline: time.Now().Add(time.Hour)})
	b.ReportAllocs()
	for b.Loop() {
		if ok, err := condition(nil, geo.Geometry{}, fields, filter.Zone{}); !ok {
			b.Fatal(err)
		}
	}
}
