// What the catalog says of a type in one release.

package main

import (
	"go/ast"
	"log"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

type typeFacts struct {
	// "struct", "either" or the name of a scalar, and then "atomic" if it is.
	header string
	fields []*fieldFacts
}

type fieldFacts struct {
	name, typ, presence string
	// The numbers of the inlined structs that hold it and then its own, joined by dots, or "-".
	number string
	flags  []string
	// The constants of its string type, and whether they are declared to be all that it may hold.
	values []string
	isEnum bool
}

// Structs that write their own JSON.
var customJSON = map[string]string{
	"meta.v1.Time": "time", "meta.v1.MicroTime": "microtime", "meta.v1.Duration": "duration",
	"api.resource.Quantity": "quantity", "util.intstr.IntOrString": "intorstring",
	"meta.v1.FieldsV1": "raw", "pkg.runtime.RawExtension": "raw", "apiextensions.v1.JSON": "raw",
	"apiextensions.v1.JSONSchemaPropsOrArray": "either", "apiextensions.v1.JSONSchemaPropsOrBool": "either",
	"apiextensions.v1.JSONSchemaPropsOrStringArray": "either",
}

var scalars = map[string]string{
	"string": "string", "bool": "bool", "int32": "int32", "int64": "int64", "float64": "float", "any": "any",
}

var zeroes = map[string]string{"string": `""`, "bool": "false", "int32": "0", "int64": "0", "float": "0"}

// shortName is the last three parts of a type's OpenAPI name.
func shortName(importPath, name string) string {
	parts := strings.Split(importPath, "/")
	return strings.Join(append(parts[len(parts)-2:], name), ".")
}

func (r *release) describeKind(group, version, kind string) {
	r.describe(r.pkg(packageOf(group, version)), kind)
}

// describe records a struct and all that it leads to, and returns its short name.
func (r *release) describe(p *goPackage, name string) string {
	short := shortName(p.path, name)
	if r.types[short] != nil {
		return short
	}
	facts := &typeFacts{header: customJSON[short]}
	r.types[short] = facts
	if facts.header != "" && facts.header != "either" {
		return short
	}
	decl := p.types[name]
	if decl == nil {
		log.Fatalf("1.%d has no type %s", r.minor, short)
	}
	if facts.header == "" {
		facts.header = "struct"
	}
	if decl.markers.get("structType") == "atomic" || decl.markers.get("mapType") == "atomic" {
		facts.header += " atomic"
	}
	facts.fields = r.fieldsOf(decl, "")
	return short
}

func (r *release) fieldsOf(decl *declaration, outerNumbers string) (fields []*fieldFacts) {
	for {
		target := r.resolve(decl, decl.expr)
		if target == nil {
			break
		}
		decl = target
	}
	for _, field := range decl.expr.(*ast.StructType).Fields.List {
		var tag reflect.StructTag
		if field.Tag != nil {
			tag = reflect.StructTag(must(strconv.Unquote(field.Tag.Value)))
		}
		options := strings.Split(tag.Get("json"), ",")
		goName := r.goName(decl, field)
		number := "-"
		if own, ok := decl.pkg.numbers[decl.name+"."+goName]; ok && outerNumbers != "-." {
			number = outerNumbers + strconv.Itoa(own)
		}
		switch {
		case options[0] == "-":
		case options[0] == "" && field.Names == nil:
			fields = append(fields, r.fieldsOf(r.resolve(decl, field.Type), number+".")...)
		default:
			facts := &fieldFacts{name: options[0], number: number}
			if facts.name == "" {
				facts.name = goName
			}
			r.describeField(facts, decl, field, options[1:])
			facts.flags = append(facts.flags, mergeFlags(markersOf(field.Doc), tag)...)
			fields = append(fields, facts)
		}
	}
	return fields
}

func (r *release) goName(decl *declaration, field *ast.Field) string {
	if field.Names != nil {
		return field.Names[0].Name
	}
	if pointer, ok := field.Type.(*ast.StarExpr); ok {
		return r.resolve(decl, pointer.X).name
	}
	return r.resolve(decl, field.Type).name
}

func (r *release) describeField(facts *fieldFacts, decl *declaration, field *ast.Field, options []string) {
	facts.typ = r.typeOf(facts, decl, field.Type)
	_, isPointer := field.Type.(*ast.StarExpr)
	isStruct := r.types[facts.typ] != nil
	omitEmpty, omitZero := slices.Contains(options, "omitempty"), slices.Contains(options, "omitzero")
	switch {
	case isPointer && (omitEmpty || omitZero):
		facts.presence = "optional"
	case decl.name == "HPAScalingRules" && facts.name == "policies":
		// The server defaults this list when it is absent, and refuses it when it is empty.
		facts.presence = "optional"
	case isPointer:
		facts.presence = "nullable"
	case omitZero || omitEmpty && !isStruct:
		facts.presence = "omitempty"
	default:
		facts.presence = "always"
	}

	found := markersOf(field.Doc)
	if found.has("required") || !found.has("optional") && !omitEmpty {
		facts.flags = append(facts.flags, "required")
	}
	value := found.get("default")
	if constant, ok := strings.CutPrefix(value, "ref("); ok {
		text, _ := r.constant(decl.pkg, strings.TrimSuffix(constant, ")"))
		value = strconv.Quote(text)
	}
	if value == "" && !isPointer {
		if isStruct && customJSON[facts.typ] == "" {
			value = "{}"
		} else if !omitEmpty {
			value = zeroes[facts.typ]
		}
	}
	if value != "" {
		facts.flags = append(facts.flags, "default="+value)
	}
}

// typeOf spells a type as the catalog does, and notes the constants of a string type in `facts`.
func (r *release) typeOf(facts *fieldFacts, within *declaration, expr ast.Expr) string {
	if decl := r.resolve(within, expr); decl != nil {
		if _, isStruct := decl.expr.(*ast.StructType); isStruct || customJSON[shortName(decl.pkg.path, decl.name)] != "" {
			return r.describe(decl.pkg, decl.name)
		}
		for _, member := range decl.pkg.members[decl.name] {
			if value, ok := r.constant(decl.pkg, member); ok {
				facts.values = append(facts.values, value)
				facts.isEnum = decl.markers.has("enum") || decl.markers.has("k8s:enum")
			}
		}
		return r.typeOf(facts, decl, decl.expr)
	}
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return r.typeOf(facts, within, expr.X)
	case *ast.InterfaceType:
		return "any"
	case *ast.MapType:
		return "{}" + r.typeOf(facts, within, expr.Value)
	case *ast.ArrayType:
		if name, ok := expr.Elt.(*ast.Ident); ok && name.Name == "byte" {
			return "bytes"
		}
		return "[]" + r.typeOf(facts, within, expr.Elt)
	case *ast.Ident:
		if scalar, ok := scalars[expr.Name]; ok {
			return scalar
		}
	}
	log.Fatalf("1.%d: %s.%s has a type that the catalog cannot spell: %v", r.minor, within.name, facts.name, expr)
	return ""
}

// mergeFlags says how apply and strategic merge patch treat a field.
func mergeFlags(found markers, tag reflect.StructTag) (flags []string) {
	strategy, mergeKey := tag.Get("patchStrategy"), tag.Get("patchMergeKey")
	// Apply falls back on the patch strategy for a list that declares no type.
	mergesUntyped := !found.has("listType") && strings.Contains(strategy, "merge")
	switch {
	case found.get("listType") == "map":
		flags = append(flags, "keys="+strings.Join(found["listMapKey"], ","))
	case mergesUntyped && mergeKey != "":
		flags = append(flags, "keys="+mergeKey)
	case found.get("listType") == "set" || mergesUntyped:
		flags = append(flags, "set")
	}
	if relation := found.get("mapType") + found.get("structType"); relation != "" {
		flags = append(flags, relation)
	}
	if strategy != "" {
		flags = append(flags, "patch="+strategy)
	}
	if mergeKey != "" {
		flags = append(flags, "mergekey="+mergeKey)
	}
	return flags
}
