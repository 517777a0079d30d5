package ledger_test

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	modulePath = "example.com/allot/"
	roomsPath  = modulePath + "scheduler/internal/"
	ledgerPath = roomsPath + "ledger"
)

// source is the scheduler's code without its tests, and the schemas, with their types.
type source struct {
	files     *token.FileSet
	info      *types.Info
	packages  map[string]*types.Package
	compiled  types.Importer
	functions map[*types.Func]*ast.FuncDecl
}

func loadSource(t *testing.T) *source {
	t.Helper()
	const format = "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}\t{{join .GoFiles \" \"}}"
	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-export", "-f", format, modulePath+"scheduler/...")
	list.Stderr = os.Stderr
	listing, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	s := &source{files: token.NewFileSet(), packages: map[string]*types.Package{}, functions: map[*types.Func]*ast.FuncDecl{}}
	s.info = &types.Info{
		Types: map[ast.Expr]types.TypeAndValue{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
		Defs: map[*ast.Ident]types.Object{}, Uses: map[*ast.Ident]types.Object{},
	}
	exports := map[string]string{}
	s.compiled = importer.ForCompiler(s.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	// A package is listed after all that it imports.
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(line, "\t")
		path := fields[0]
		exports[path] = fields[1]
		if strings.HasPrefix(path, modulePath) {
			s.add(t, path, readFiles(t, fields[2], strings.Fields(fields[3])))
		}
	}
	return s
}

func readFiles(t *testing.T, folder string, names []string) map[string][]byte {
	t.Helper()
	// Reading the folder makes the cache of test results notice a new file in it.
	if _, err := os.ReadDir(folder); err != nil {
		t.Fatal(err)
	}
	texts := map[string][]byte{}
	for _, name := range names {
		text, err := os.ReadFile(filepath.Join(folder, name))
		if err != nil {
			t.Fatal(err)
		}
		texts[filepath.Join(filepath.Base(folder), name)] = text
	}
	return texts
}

// add checks a package, whose files are given by name.
func (s *source) add(t *testing.T, path string, texts map[string][]byte) {
	t.Helper()
	var files []*ast.File
	for name, text := range texts {
		file, err := parser.ParseFile(s.files, name, text, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	checked, err := (&types.Config{Importer: s}).Check(path, s.files, files, s.info)
	if err != nil {
		t.Fatal(err)
	}
	s.packages[path] = checked
	for _, file := range files {
		for _, declaration := range file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok {
				s.functions[s.info.Defs[f.Name].(*types.Func)] = f
			}
		}
	}
}

func (s *source) Import(path string) (*types.Package, error) {
	if checked := s.packages[path]; checked != nil {
		return checked, nil
	}
	return s.compiled.Import(path)
}

// function returns the function or method that an expression names, or nil.
func (s *source) function(e ast.Expr) *types.Func {
	switch e := ast.Unparen(e).(type) {
	case *ast.SelectorExpr:
		return s.function(e.Sel)
	case *ast.IndexExpr:
		return s.function(e.X)
	case *ast.Ident:
		if f, ok := s.info.Uses[e].(*types.Func); ok {
			return f.Origin()
		}
	}
	return nil
}

// leadingTo returns the functions from which calls lead to a named one, each with the next on the way.
func (s *source) leadingTo(t *testing.T, name string) map[*types.Func]*types.Func {
	t.Helper()
	callers := map[*types.Func][]*types.Func{}
	var reached []*types.Func
	for f, declaration := range s.functions {
		if nameOf(f) == name {
			reached = append(reached, f)
		}
		for node := range ast.Preorder(declaration) {
			if id, ok := node.(*ast.Ident); ok {
				callers[s.function(id)] = append(callers[s.function(id)], f)
			}
		}
	}
	if len(reached) == 0 {
		t.Fatalf("there is no %s", name)
	}
	next := map[*types.Func]*types.Func{}
	for i := 0; i < len(reached); i++ {
		for _, caller := range callers[reached[i]] {
			if next[caller] == nil && caller != reached[0] {
				next[caller] = reached[i]
				reached = append(reached, caller)
			}
		}
	}
	return next
}

// nameOf returns a name such as ledger.Ledger.Start.
func nameOf(f *types.Func) string {
	name := f.Name()
	if receiver := f.Signature().Recv(); receiver != nil {
		if named, ok := pointee(receiver.Type()).(*types.Named); ok {
			name = named.Obj().Name() + "." + name
		}
	}
	if f.Pkg() == nil {
		return name
	}
	return f.Pkg().Name() + "." + name
}

// pointee returns the type that a pointer points to, and any other type as it is.
func pointee(of types.Type) types.Type {
	if pointer, ok := of.Underlying().(*types.Pointer); ok {
		return types.Unalias(pointer.Elem())
	}
	return of
}

func inLedger(o types.Object) bool { return o.Pkg() != nil && o.Pkg().Path() == ledgerPath }
