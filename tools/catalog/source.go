// The Go declarations of one release.

package main

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

const metaPackage = "k8s.io/apimachinery/pkg/apis/meta/v1"

type release struct {
	minor    int
	modules  map[string]string
	packages map[string]*goPackage
	types    map[string]*typeFacts
}

type goPackage struct {
	path  string
	group string
	types map[string]*declaration
	// Constants by name, and their names by type.
	constants map[string]*declaration
	members   map[string][]string
	// Protobuf numbers by "Type.Field".
	numbers map[string]int
	// The minor version that stops serving an alpha or beta kind.
	removed map[string]int
}

type declaration struct {
	pkg     *goPackage
	name    string
	expr    ast.Expr
	markers markers
	imports map[string]string
}

// The "+name=value" lines of a comment.
type markers map[string][]string

func (m markers) has(name string) bool { return len(m[name]) > 0 }

func (m markers) get(name string) string {
	if !m.has(name) {
		return ""
	}
	return m[name][0]
}

func markersOf(groups ...*ast.CommentGroup) markers {
	found := markers{}
	for _, group := range groups {
		for _, line := range strings.Split(group.Text(), "\n") {
			if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
				name, value, _ := strings.Cut(marker, "=")
				found[name] = append(found[name], value)
			}
		}
	}
	return found
}

func openRelease(minor int) *release {
	r := &release{minor, map[string]string{}, map[string]*goPackage{}, map[string]*typeFacts{}}
	patch := 0
	if minor == reference {
		patch = 3
	}
	for _, name := range []string{"api", "apimachinery", "apiextensions-apiserver", "kube-aggregator"} {
		download := exec.Command("go", "mod", "download", "-json", fmt.Sprintf("k8s.io/%s@v0.%d.%d", name, minor, patch))
		download.Dir = os.TempDir()
		var module struct{ Dir string }
		check(json.Unmarshal(must(download.Output()), &module))
		r.modules[name] = module.Dir
	}
	return r
}

// packageOf finds the package that declares a group's kinds.
func packageOf(group, version string) string {
	label, _, _ := strings.Cut(group, ".")
	switch label {
	case "":
		label = "core"
	case "internal":
		label = "apiserverinternal"
	case "apiextensions":
		return "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/" + version
	case "apiregistration":
		return "k8s.io/kube-aggregator/pkg/apis/apiregistration/" + version
	}
	return "k8s.io/api/" + label + "/" + version
}

var (
	// The decoder has the numbers in use. A few struct tags disagree with it.
	decoderPart = regexp.MustCompile(`func \(m \*(\w+)\) Unmarshal\(|\n\t\tcase (\d+):|wireType = %d for field (\w+)`)
	removal     = regexp.MustCompile(`\(in \*(\w+)\) APILifecycleRemoved\(\).*\n\treturn 1, (\d+)`)
)

// pkg reads a package once. One that the release lacks is empty.
func (r *release) pkg(importPath string) *goPackage {
	if p, ok := r.packages[importPath]; ok {
		return p
	}
	p := &goPackage{
		path: importPath, types: map[string]*declaration{}, constants: map[string]*declaration{},
		members: map[string][]string{}, numbers: map[string]int{}, removed: map[string]int{},
	}
	r.packages[importPath] = p
	parts := strings.SplitN(importPath, "/", 3)
	for _, file := range must(filepath.Glob(filepath.Join(r.modules[parts[1]], parts[2], "*.go"))) {
		switch name := filepath.Base(file); {
		case name == "generated.pb.go":
			p.readNumbers(string(must(os.ReadFile(file))))
		case name == "zz_generated.prerelease-lifecycle.go":
			for _, match := range removal.FindAllStringSubmatch(string(must(os.ReadFile(file))), -1) {
				p.removed[match[1]] = must(strconv.Atoi(match[2]))
			}
		case !strings.Contains(name, "generated") && !strings.HasSuffix(name, "_test.go"):
			p.readDeclarations(file)
		}
	}
	p.group, _ = r.constant(p, "GroupName")
	return p
}

func (p *goPackage) readNumbers(source string) {
	message, number := "", 0
	for _, match := range decoderPart.FindAllStringSubmatch(source, -1) {
		switch {
		case match[1] != "":
			message = match[1]
		case match[2] != "":
			number = must(strconv.Atoi(match[2]))
		default:
			p.numbers[message+"."+match[3]] = number
		}
	}
}

func (p *goPackage) readDeclarations(name string) {
	positions := token.NewFileSet()
	file := must(parser.ParseFile(positions, name, nil, parser.ParseComments|parser.SkipObjectResolution))
	imports := map[string]string{}
	for _, spec := range file.Imports {
		importPath := must(strconv.Unquote(spec.Path.Value))
		if spec.Name != nil {
			imports[spec.Name.Name] = importPath
		} else {
			imports[path.Base(importPath)] = importPath
		}
	}
	endingAt := map[int]*ast.CommentGroup{}
	for _, group := range file.Comments {
		endingAt[positions.Position(group.End()).Line] = group
	}
	for _, decl := range file.Decls {
		general, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range general.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				// Markers may also stand in a block of their own, one blank line above.
				start := general.Pos()
				if general.Doc != nil {
					start = general.Doc.Pos()
				}
				found := markersOf(general.Doc, endingAt[positions.Position(start).Line-2])
				p.types[spec.Name.Name] = &declaration{p, spec.Name.Name, spec.Type, found, imports}
			case *ast.ValueSpec:
				if general.Tok == token.CONST && len(spec.Values) == 1 {
					p.readConstant(spec, imports)
				}
			}
		}
	}
}

func (p *goPackage) readConstant(spec *ast.ValueSpec, imports map[string]string) {
	value, typ := spec.Values[0], spec.Type
	if conversion, ok := value.(*ast.CallExpr); ok && len(conversion.Args) == 1 {
		value, typ = conversion.Args[0], conversion.Fun
	}
	name := spec.Names[0].Name
	p.constants[name] = &declaration{pkg: p, name: name, expr: value, imports: imports}
	if typ, ok := typ.(*ast.Ident); ok {
		p.members[typ.Name] = append(p.members[typ.Name], name)
	}
}

// constant gives the value of a string constant, which may be spelled as another.
func (r *release) constant(p *goPackage, name string) (string, bool) {
	decl := p.constants[name]
	if decl == nil {
		return "", false
	}
	switch expr := decl.expr.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(expr.Value)
		return text, err == nil
	case *ast.Ident:
		return r.constant(p, expr.Name)
	case *ast.SelectorExpr:
		return r.constant(r.pkg(decl.imports[expr.X.(*ast.Ident).Name]), expr.Sel.Name)
	}
	return "", false
}

// resolve finds the declaration that a type's name stands for, or nil if it is no declared name.
func (r *release) resolve(within *declaration, expr ast.Expr) *declaration {
	switch expr := expr.(type) {
	case *ast.Ident:
		return within.pkg.types[expr.Name]
	case *ast.SelectorExpr:
		return r.pkg(within.imports[expr.X.(*ast.Ident).Name]).types[expr.Sel.Name]
	}
	return nil
}
