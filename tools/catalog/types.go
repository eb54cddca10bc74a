// types.txt: the types of all releases as one.

package main

import (
	"bytes"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
)

// A range of minor versions, both ends included. The zero value is empty.
type span struct{ first, last int }

func (s span) has(minor int) bool { return s.first <= minor && minor <= s.last }

func (s span) with(minor int) span {
	if s.first == 0 {
		return span{minor, minor}
	}
	return span{min(s.first, minor), max(s.last, minor)}
}

// within spells the ends at which s falls short of outer, such as "@35-", after `prefix`.
func (s span) within(outer span, prefix string) string {
	if s == outer {
		return ""
	}
	text := prefix + "@"
	if s.first > outer.first {
		text += fmt.Sprint(s.first)
	}
	text += "-"
	if s.last < outer.last {
		text += fmt.Sprint(s.last)
	}
	return text
}

type mergedField struct {
	*fieldFacts
	versions span
	values   map[string]span
	everEnum bool
}

func formatTypes(releases []*release) []byte {
	// Facts come from the reference release, or else from the newest that has them.
	ranked := slices.Clone(releases)
	slices.Reverse(ranked)
	ranked = slices.Insert(slices.Delete(ranked, newest-reference, newest-reference+1), 0, releases[reference-oldest])

	names := map[string]bool{}
	for _, release := range releases {
		for name := range release.types {
			names[name] = true
		}
	}
	var out bytes.Buffer
	for _, name := range slices.Sorted(maps.Keys(names)) {
		header, versions, fields := mergeType(name, ranked)
		fmt.Fprintln(&out, name, header)
		for _, field := range fields {
			words := append([]string{field.name, field.typ, field.number, field.presence}, field.flags...)
			fmt.Fprintf(&out, " %s%s%s\n", strings.Join(words, " "), field.versions.within(versions, " "), field.enum())
		}
	}
	return out.Bytes()
}

func mergeType(name string, ranked []*release) (header string, versions span, fields []*mergedField) {
	for _, release := range ranked {
		facts := release.types[name]
		if facts == nil {
			continue
		}
		if header == "" {
			header = facts.header
		}
		versions = versions.with(release.minor)
		next := 0
		for _, field := range facts.fields {
			index := slices.IndexFunc(fields, func(known *mergedField) bool { return known.name == field.name })
			if index < 0 {
				index = next
				fields = slices.Insert(fields, index, &mergedField{fieldFacts: field, values: map[string]span{}})
			}
			next = index + 1
			fields[index].add(name, field, release.minor)
		}
	}
	owners := map[string]string{}
	for _, field := range fields {
		if owner, taken := owners[field.number]; taken && field.number != "-" {
			log.Printf("%s: %s and %s share protobuf number %s", name, owner, field.name, field.number)
		}
		owners[field.number] = field.name
	}
	return header, versions, fields
}

func (f *mergedField) add(owner string, facts *fieldFacts, minor int) {
	if facts.typ != f.typ || facts.number != f.number {
		log.Printf("%s.%s is %s %s, but %s %s in 1.%d", owner, f.name, f.typ, f.number, facts.typ, facts.number, minor)
	}
	f.versions = f.versions.with(minor)
	f.everEnum = f.everEnum || facts.isEnum
	for _, value := range facts.values {
		f.values[value] = f.values[value].with(minor)
	}
}

// enum spells the field's values. A type that only another release calls an enum counts if its values changed.
func (f *mergedField) enum() string {
	var words []string
	changed := false
	for _, value := range slices.Sorted(maps.Keys(f.values)) {
		words = append(words, value+f.values[value].within(f.versions, ""))
		changed = changed || f.values[value] != f.versions
	}
	if f.fieldFacts.values == nil || !f.isEnum && !(f.everEnum && changed) {
		return ""
	}
	return " enum=" + strings.Join(words, ",")
}
