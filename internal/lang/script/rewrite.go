package script

import (
	"strconv"

	"github.com/yuin/gopher-lua/ast"
)

// maxSyntaxDepth bounds the recursion of the rewriter, and of the compiler after it.
const maxSyntaxDepth = 200

// rewriter puts a call to a guard at each place where Lua itself allocates:
//
//	a .. b .. c          (concat)(a, b, c)
//	{x, [k] = y}         (table)({x, [(key)(k)] = y}, 1)
//	function() end       (closure)(function() end)
//	t[k] = v             do local T, K = t, k; (reserve)(T, K); T[K] = v end
//
// No source can spell the guards' names, so no script can shadow them.
type rewriter struct {
	names   map[string]bool // every name that is read or written
	depth   int
	tooDeep bool
}

// descend goes one level down, unless that is too deep.
func (r *rewriter) descend() bool {
	if r.depth == maxSyntaxDepth {
		r.tooDeep = true
		return false
	}
	r.depth++
	return true
}

func (r *rewriter) block(statements []ast.Stmt) []ast.Stmt {
	if !r.descend() {
		return nil
	}
	defer func() { r.depth-- }()
	var out []ast.Stmt
	for _, s := range statements {
		if name, f := localFunction(s); f != nil {
			// The compiler lets it recurse only if it sees the function bare.
			f.Stmts = r.block(f.Stmts)
			out = append(out, s, callStatement(guard(s, guardClosure, identifier(s, name))))
		} else {
			out = append(out, r.statement(s))
		}
	}
	return out
}

func localFunction(s ast.Stmt) (string, *ast.FunctionExpr) {
	local, ok := s.(*ast.LocalAssignStmt)
	if !ok || len(local.Names) != 1 || len(local.Exprs) != 1 {
		return "", nil
	}
	f, _ := local.Exprs[0].(*ast.FunctionExpr)
	return local.Names[0], f
}

func (r *rewriter) statement(s ast.Stmt) ast.Stmt {
	switch s := s.(type) {
	case *ast.AssignStmt:
		return r.assignment(s)
	case *ast.FuncDefStmt:
		return r.assignment(asAssignment(s))
	case *ast.LocalAssignStmt:
		r.list(s.Exprs)
	case *ast.ReturnStmt:
		r.list(s.Exprs)
	case *ast.FuncCallStmt:
		s.Expr = r.expression(s.Expr)
	case *ast.DoBlockStmt:
		s.Stmts = r.block(s.Stmts)
	case *ast.WhileStmt:
		s.Condition, s.Stmts = r.expression(s.Condition), r.block(s.Stmts)
	case *ast.RepeatStmt:
		s.Condition, s.Stmts = r.expression(s.Condition), r.block(s.Stmts)
	case *ast.IfStmt:
		s.Condition, s.Then, s.Else = r.expression(s.Condition), r.block(s.Then), r.block(s.Else)
	case *ast.NumberForStmt:
		s.Init, s.Limit, s.Step = r.expression(s.Init), r.expression(s.Limit), r.expression(s.Step)
		s.Stmts = r.block(s.Stmts)
	case *ast.GenericForStmt:
		r.list(s.Exprs)
		s.Stmts = r.block(s.Stmts)
	}
	return s
}

// asAssignment spells out "function t.f() end" and "function t:f() end".
func asAssignment(s *ast.FuncDefStmt) *ast.AssignStmt {
	target := s.Name.Func
	if target == nil {
		target = at(s, &ast.AttrGetExpr{Object: s.Name.Receiver, Key: at(s, &ast.StringExpr{Value: s.Name.Method})})
		s.Func.ParList.Names = append([]string{"self"}, s.Func.ParList.Names...)
	}
	return at(s, &ast.AssignStmt{Lhs: []ast.Expr{target}, Rhs: []ast.Expr{s.Func}})
}

func (r *rewriter) assignment(s *ast.AssignStmt) ast.Stmt {
	r.list(s.Lhs)
	r.list(s.Rhs)
	var before []ast.Stmt
	for i, target := range s.Lhs {
		index, ok := target.(*ast.AttrGetExpr)
		if !ok {
			continue
		}
		names := []string{"(t" + strconv.Itoa(i) + ")", "(k" + strconv.Itoa(i) + ")"}
		local := at(s, &ast.LocalAssignStmt{Names: names, Exprs: []ast.Expr{index.Object, index.Key}})
		index.Object, index.Key = identifier(s, names[0]), identifier(s, names[1])
		before = append(before, local, callStatement(guard(s, guardReserve, index.Object, index.Key)))
	}
	if before == nil {
		return s
	}
	return at(s, &ast.DoBlockStmt{Stmts: append(before, s)})
}

func (r *rewriter) list(expressions []ast.Expr) {
	for i, e := range expressions {
		expressions[i] = r.expression(e)
	}
}

func (r *rewriter) expression(e ast.Expr) ast.Expr {
	if !r.descend() {
		return e
	}
	defer func() { r.depth-- }()
	switch e := e.(type) {
	case *ast.IdentExpr:
		r.names[e.Value] = true
	case *ast.StringConcatOpExpr:
		return r.concatenation(e)
	case *ast.TableExpr:
		return r.constructor(e)
	case *ast.FunctionExpr:
		e.Stmts = r.block(e.Stmts)
		return guard(e, guardClosure, e)
	case *ast.FuncCallExpr:
		e.Func, e.Receiver = r.expression(e.Func), r.expression(e.Receiver)
		r.list(e.Args)
	case *ast.AttrGetExpr:
		e.Object, e.Key = r.expression(e.Object), r.expression(e.Key)
	case *ast.LogicalOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.RelationalOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.ArithmeticOpExpr:
		e.Lhs, e.Rhs = r.expression(e.Lhs), r.expression(e.Rhs)
	case *ast.UnaryMinusOpExpr:
		e.Expr = r.expression(e.Expr)
	case *ast.UnaryNotOpExpr:
		e.Expr = r.expression(e.Expr)
	case *ast.UnaryLenOpExpr:
		e.Expr = r.expression(e.Expr)
	}
	return e
}

func (r *rewriter) concatenation(e *ast.StringConcatOpExpr) ast.Expr {
	var parts []ast.Expr
	var rest ast.Expr = e
	for link, ok := e, true; ok; link, ok = rest.(*ast.StringConcatOpExpr) {
		parts, rest = append(parts, link.Lhs), link.Rhs
	}
	parts = append(parts, rest)
	r.list(parts)
	return guard(e, guardConcat, parts...)
}

func (r *rewriter) constructor(e *ast.TableExpr) ast.Expr {
	keyed := 0
	for _, field := range e.Fields {
		field.Value = r.expression(field.Value)
		if field.Key == nil {
			continue
		}
		keyed++
		if _, named := field.Key.(*ast.StringExpr); !named {
			field.Key = guard(e, guardKey, r.expression(field.Key))
		}
	}
	return guard(e, guardTable, e, at(e, &ast.NumberExpr{Value: strconv.Itoa(keyed)}))
}

// guard returns a call that takes one value from each argument and gives one.
func guard(where ast.PositionHolder, name string, args ...ast.Expr) ast.Expr {
	switch last := args[len(args)-1].(type) {
	case *ast.FuncCallExpr:
		last.AdjustRet = true
	case *ast.Comma3Expr:
		last.AdjustRet = true
	}
	return at(where, &ast.FuncCallExpr{Func: identifier(where, name), Args: args, AdjustRet: true})
}

func identifier(where ast.PositionHolder, name string) ast.Expr {
	return at(where, &ast.IdentExpr{Value: name})
}

func callStatement(call ast.Expr) ast.Stmt { return at(call, &ast.FuncCallStmt{Expr: call}) }

// at gives a new node the line of the one that it stands for.
func at[N ast.PositionHolder](where ast.PositionHolder, node N) N {
	node.SetLine(where.Line())
	node.SetLastLine(where.LastLine())
	return node
}
