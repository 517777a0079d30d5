package ledger_test

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"
)

// owners says whose some memory may be, as one function sees it. Bit i stands for what its
// parameter i refers to, counting a receiver first, and bit i+beyond for all that is reached from there.
type owners uint64

const (
	beyond            = 24
	theLedger  owners = 1 << 63
	parameters owners = 1<<beyond - 1
)

// further returns the owners of what is reached from memory that o own.
func (o owners) further() owners { return o&^parameters | o&parameters<<beyond }

// flow works out what each function writes to.
//
// It follows references through variables, fields, arguments and results, whatever the order of the
// statements. It does not follow a call through an interface or a variable, or what a function keeps of its arguments.
type flow struct {
	*source
	refersTo        map[types.Object]owners
	writes, returns map[*types.Func]owners
	// ledgerWrites has the expressions that write to the ledger's memory, each with the function that it is in.
	ledgerWrites map[ast.Expr]*types.Func
	grew         bool
	// inPlace matches the functions of the language and its library that write to their first argument.
	inPlace *regexp.Regexp
}

func newFlow(s *source) *flow {
	x := &flow{
		source: s, refersTo: map[types.Object]owners{}, ledgerWrites: map[ast.Expr]*types.Func{},
		writes: map[*types.Func]owners{}, returns: map[*types.Func]owners{},
		inPlace: regexp.MustCompile(`^(append|clear|copy|delete|maps\.(Copy|DeleteFunc|Insert)|sort\.(Sort|Stable|Slice|SliceStable|Strings|Ints)|` +
			`slices\.(AppendSeq|Compact|Delete|Insert|Replace|Reverse|Sort|SortStable)(Func)?)$`),
	}
	for x.grew = true; x.grew; {
		x.grew = false
		for f, declaration := range s.functions {
			x.readFunction(f, declaration)
		}
	}
	return x
}

func raise[K comparable](x *flow, sets map[K]owners, key K, more owners) {
	x.grew = x.grew || more&^sets[key] != 0
	sets[key] |= more
}

func (x *flow) readFunction(f *types.Func, declaration *ast.FuncDecl) {
	signature, first := f.Signature(), 0
	if signature.Recv() != nil {
		raise(x, x.refersTo, types.Object(signature.Recv()), 1)
		first = 1
	}
	for i := range signature.Params().Len() {
		raise(x, x.refersTo, types.Object(signature.Params().At(i)), 1<<(first+i))
	}
	for result := range signature.Results().Variables() {
		raise(x, x.returns, f, x.refersTo[result])
	}
	for node := range ast.Preorder(declaration) {
		// A column grows when it is first read, which changes no value in it.
		if nameOf(f) != "rows.Column.At" {
			x.readNode(f, node)
		}
	}
	ast.Inspect(declaration, func(node ast.Node) bool {
		if statement, ok := node.(*ast.ReturnStmt); ok {
			for _, result := range statement.Results {
				raise(x, x.returns, f, x.target(result))
			}
		}
		_, isClosure := node.(*ast.FuncLit)
		return !isClosure
	})
}

func (x *flow) readNode(f *types.Func, node ast.Node) {
	switch node := node.(type) {
	case *ast.AssignStmt:
		for i, left := range node.Lhs {
			x.write(f, left, x.holder(left))
			x.bind(left, x.target(node.Rhs[min(i, len(node.Rhs)-1)]))
		}
	case *ast.ValueSpec:
		for i, value := range node.Values {
			x.bind(node.Names[i], x.target(value))
		}
	case *ast.KeyValueExpr:
		x.bindField(node.Key, x.target(node.Value))
	case *ast.RangeStmt:
		for _, left := range []ast.Expr{node.Key, node.Value} {
			x.write(f, left, x.holder(left))
			x.bind(left, x.target(node.X).further())
		}
	case *ast.IncDecStmt:
		x.write(f, node.X, x.holder(node.X))
	case *ast.CallExpr:
		x.write(f, node, x.writtenBy(node))
	}
}

func (x *flow) write(f *types.Func, at ast.Expr, to owners) {
	// A room's write to the ledger is noted where it is, and not again at each caller.
	if to&theLedger != 0 && !inLedger(f) {
		x.ledgerWrites[at] = f
		return
	}
	raise(x, x.writes, f, to)
}

// bind notes what a variable or a field has been made to refer to.
func (x *flow) bind(left ast.Expr, target owners) {
	switch left := left.(type) {
	case *ast.Ident:
		raise(x, x.refersTo, x.info.ObjectOf(left), target)
	case *ast.SelectorExpr:
		x.bindField(left.Sel, target)
	}
}

// bindField keeps only the ledger's bit, since the others mean nothing outside one function.
func (x *flow) bindField(name ast.Expr, target owners) {
	id, ok := name.(*ast.Ident)
	if !ok {
		return
	}
	// The types that the ledger is built of have values outside it too.
	field, ok := x.info.ObjectOf(id).(*types.Var)
	if ok && field.IsField() && !slices.Contains(x.packages[ledgerPath].Imports(), field.Pkg()) {
		raise(x, x.refersTo, types.Object(field), target&theLedger)
	}
}

func (x *flow) writtenBy(call *ast.CallExpr) owners {
	callee, name := x.function(call.Fun), types.ExprString(call.Fun)
	if x.functions[callee] != nil {
		return x.forCaller(call, x.writes[callee])
	}
	if x.inPlace.MatchString(name) {
		return x.target(call.Args[0])
	}
	return 0
}

// forCaller turns owners as a callee sees them into those that its caller sees.
func (x *flow) forCaller(call *ast.CallExpr, inCallee owners) (inCaller owners) {
	callee := x.function(call.Fun)
	inCaller = inCallee & theLedger
	var direct, further []owners
	if method, ok := call.Fun.(*ast.SelectorExpr); ok && callee.Signature().Recv() != nil {
		direct, further = append(direct, x.receiver(method)), append(further, x.target(method.X).further())
	}
	for _, argument := range call.Args {
		direct = append(direct, x.target(argument))
		if address, ok := argument.(*ast.UnaryExpr); ok {
			argument = address.X
		}
		further = append(further, x.target(argument).further())
	}
	for i := range direct {
		inCaller |= direct[i]*(inCallee>>i&1) | further[i]*(inCallee>>(beyond+i)&1)
	}
	return inCaller
}

// receiver returns the owners of what a method's receiver refers to.
func (x *flow) receiver(method *ast.SelectorExpr) owners {
	if isPointer(x.function(method).Signature().Recv().Type()) {
		return x.holder(method)
	}
	return x.target(method.X)
}

// holder returns the owners of the memory in which an expression lies. A variable's own has none.
func (x *flow) holder(e ast.Expr) owners {
	switch e := e.(type) {
	case *ast.ParenExpr:
		return x.holder(e.X)
	case *ast.StarExpr:
		return x.target(e.X)
	case *ast.IndexExpr:
		return x.elements(e.X)
	case *ast.SelectorExpr:
		return x.memberHolder(e)
	}
	return 0
}

func (x *flow) elements(list ast.Expr) owners {
	if _, isArray := x.info.TypeOf(list).Underlying().(*types.Array); isArray {
		return x.holder(list)
	}
	return x.target(list)
}

// memberHolder also follows the embedded fields that a selector leaves out.
func (x *flow) memberHolder(e *ast.SelectorExpr) owners {
	selection := x.info.Selections[e]
	if selection == nil {
		return 0
	}
	holder, outer, path := x.holder(e.X), selection.Recv(), selection.Index()
	if isPointer(outer) {
		holder = x.target(e.X)
	}
	for _, i := range path[:len(path)-1] {
		outer = pointee(outer).Underlying().(*types.Struct).Field(i).Type()
		if isPointer(outer) {
			holder = x.target(e.X).further() | ownerByType(outer)
		}
	}
	return holder
}

// target returns the owners of the memory that an expression's value refers to.
func (x *flow) target(e ast.Expr) owners {
	of := x.info.TypeOf(e)
	if of == nil {
		return 0
	}
	if _, isBasic := of.Underlying().(*types.Basic); isBasic {
		return 0
	}
	switch e := ast.Unparen(e).(type) {
	case *ast.UnaryExpr:
		return x.holder(e.X)
	case *ast.SliceExpr:
		return x.elements(e.X)
	case *ast.Ident:
		return ownerByType(of) | x.refersTo[x.info.ObjectOf(e)]
	case *ast.StarExpr, *ast.IndexExpr:
		return ownerByType(of) | x.holder(e).further()
	case *ast.SelectorExpr:
		return ownerByType(of) | x.fieldTarget(e)
	case *ast.CallExpr:
		return ownerByType(of) | x.resultTarget(e)
	}
	return ownerByType(of)
}

func (x *flow) fieldTarget(e *ast.SelectorExpr) owners {
	target := x.refersTo[x.info.ObjectOf(e.Sel)] | x.holder(e).further()
	if x.info.Selections[e] != nil && !isPointer(x.info.TypeOf(e.X)) {
		target |= x.target(e.X)
	}
	return target
}

func (x *flow) resultTarget(call *ast.CallExpr) owners {
	if callee := x.function(call.Fun); x.functions[callee] != nil {
		return x.forCaller(call, x.returns[callee])
	}
	if x.info.Types[call.Fun].IsType() || x.inPlace.MatchString(types.ExprString(call.Fun)) {
		return x.target(call.Args[0])
	}
	return 0
}

// ownerByType takes any pointer to one of the ledger's structs to point into the ledger.
func ownerByType(of types.Type) owners {
	named, ok := pointee(of).(*types.Named)
	if !ok || !isPointer(of) || !inLedger(named.Obj()) {
		return 0
	}
	if _, isStruct := named.Underlying().(*types.Struct); !isStruct {
		return 0
	}
	return theLedger
}

func isPointer(of types.Type) bool {
	_, is := of.Underlying().(*types.Pointer)
	return is
}
