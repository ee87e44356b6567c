// Package api_test checks that a program outside this module can use the top-level packages.
package api_test

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

var public = []string{"latlng/aof", "latlng/collection", "latlng/hooks", "latlng/resp", "latlng/webhook"}

// An outside program cannot import an internal package. So if an exported declaration names one of
// its types, the program can declare a value of that type only through an alias.
func TestInternalTypesInExportedSignaturesHaveAliases(t *testing.T) {
	compiled := exportData(t)
	for _, path := range public {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		c := checker{t: t, pkg: pkg, aliased: map[*types.TypeName]bool{}, seen: map[*types.TypeName]bool{}}
		var exported []types.Object
		for _, name := range pkg.Scope().Names() {
			if o := pkg.Scope().Lookup(name); o.Exported() {
				exported = append(exported, o)
			}
		}
		if len(exported) == 0 {
			t.Errorf("%s exports nothing, so nothing was checked", path)
		}
		for _, o := range exported {
			if named, ok := types.Unalias(o.Type()).(*types.Named); ok && isAlias(o) && isInternal(named.Obj()) {
				c.aliased[named.Obj()] = true
			}
		}
		for _, o := range exported {
			c.check(pkg.Name()+"."+o.Name(), o.Type())
		}
	}
}

// exportData imports the packages from the build cache, which is much quicker than checking their source.
func exportData(t *testing.T) types.Importer {
	// go test then knows that its cached result depends on these, which it cannot learn from another process.
	for _, path := range public {
		if _, err := os.ReadDir("../../" + strings.TrimPrefix(path, "latlng/")); err != nil {
			t.Fatal(err)
		}
	}
	list := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-f", "{{.Export}}"}, public...)...)
	list.Stderr = t.Output()
	out, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for i, file := range strings.Split(strings.TrimSpace(string(out)), "\n") {
		files[public[i]] = file
	}
	return importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
}

func isAlias(o types.Object) bool {
	name, ok := o.(*types.TypeName)
	return ok && name.IsAlias()
}

func isInternal(name *types.TypeName) bool {
	return name.Pkg() != nil && strings.HasPrefix(name.Pkg().Path(), "latlng/internal/")
}

// sealed reports whether only the interface's own package can implement it.
func sealed(i *types.Interface) bool {
	for method := range i.Methods() {
		if !method.Exported() {
			return true
		}
	}
	return false
}

// A checker walks the types that one package's exported declarations name.
type checker struct {
	t             *testing.T
	pkg           *types.Package
	aliased, seen map[*types.TypeName]bool
}

func (c checker) check(where string, typ types.Type) {
	switch typ := types.Unalias(typ).(type) {
	case *types.Named:
		c.checkNamed(where, typ)
	case *types.Signature:
		c.check(where, typ.Params())
		c.check(where, typ.Results())
	case *types.Tuple:
		for v := range typ.Variables() {
			c.check(where, v.Type())
		}
	case *types.Struct:
		for field := range typ.Fields() {
			c.checkMember(where, field)
		}
	case *types.Interface:
		for method := range typ.Methods() {
			c.checkMember(where, method)
		}
	case *types.Map:
		c.check(where, typ.Key())
		c.check(where, typ.Elem())
	case interface{ Elem() types.Type }: // a pointer, slice, array or channel
		c.check(where, typ.Elem())
	}
}

func (c checker) checkNamed(where string, typ *types.Named) {
	for argument := range typ.TypeArgs().Types() {
		c.check(where, argument)
	}
	name := typ.Obj()
	if c.seen[name] {
		return
	}
	c.seen[name] = true
	switch {
	case c.aliased[name]:
		// To implement an interface, a program has to name the types in its methods too.
		if methods, ok := typ.Underlying().(*types.Interface); ok && !sealed(methods) {
			c.check(where, methods)
		}
	case isInternal(name):
		c.t.Errorf("%s names %s.%s, for which package %s has no alias", where, name.Pkg().Path(), name.Name(), c.pkg.Name())
	case name.Pkg() == c.pkg:
		where = c.pkg.Name() + "." + name.Name()
		c.check(where, typ.Underlying())
		for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
			c.checkMember(where, method.Obj())
		}
	}
}

// checkMember checks an exported field or method, and the fields that an embedded struct promotes.
func (c checker) checkMember(where string, member types.Object) {
	if field, ok := member.(*types.Var); member.Exported() || ok && field.Embedded() {
		c.check(where+"."+member.Name(), member.Type())
	}
}
