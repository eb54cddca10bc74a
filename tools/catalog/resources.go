// resources.txt: what the real server serves, and the kinds that only the Go modules know.

package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"go/ast"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// An entry of discovery. A subresource's Name is the part after the slash.
type resource struct {
	Name, Kind, Group, Version, StorageVersionHash string
	Namespaced                                     bool
	Verbs, ShortNames, Categories                  []string

	group, version string
	subresources   []*resource
	versions       span
	optional       bool
}

var allVerbs = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}

func get(path string, into any) {
	check(json.Unmarshal(must(exec.Command("kubectl", "get", "--raw", path).Output()), into))
}

func discover() []*resource {
	var list struct {
		Groups []struct {
			Name     string
			Versions []struct{ Version string }
		}
	}
	get("/apis", &list)
	served := discoverVersion("/api/v1", "", "v1")
	for _, group := range list.Groups {
		for _, v := range group.Versions {
			served = append(served, discoverVersion("/apis/"+group.Name+"/"+v.Version, group.Name, v.Version)...)
		}
	}
	return served
}

func discoverVersion(path, group, version string) (served []*resource) {
	var list struct{ Resources []*resource }
	get(path, &list)
	for _, entry := range list.Resources {
		entry.group, entry.version = group, version
		if entry.Version != "" {
			entry.group, entry.version = entry.Group, entry.Version
		}
		if parent, name, isSub := strings.Cut(entry.Name, "/"); isSub {
			entry.Name = name
			owner := served[slices.IndexFunc(served, func(r *resource) bool { return r.Name == parent })]
			owner.subresources = append(owner.subresources, entry)
		} else {
			served = append(served, entry)
		}
	}
	return served
}

// allResources adds the kinds of other releases and the alpha and beta ones, and finds each one's versions.
func allResources(served []*resource, releases []*release) []*resource {
	all := slices.Clone(served)
	for _, release := range releases {
		for _, found := range release.declaredResources() {
			index := slices.IndexFunc(all, func(r *resource) bool {
				return r.group == found.group && r.version == found.version && r.Kind == found.Kind
			})
			if index < 0 {
				index, all = len(all), append(all, found)
			}
			all[index].versions = all[index].versions.with(release.minor)
		}
		for _, r := range served {
			if release.pkg(packageOf(r.group, r.version)).types[r.Kind] != nil {
				r.versions = r.versions.with(release.minor)
			}
		}
	}
	groups := map[string]int{}
	for _, r := range all {
		if _, seen := groups[r.group]; !seen {
			groups[r.group] = len(groups)
		}
		if i := slices.IndexFunc(served, func(s *resource) bool { return s.group == r.group && s.Kind == r.Kind }); i >= 0 {
			r.ShortNames, r.Categories = served[i].ShortNames, served[i].Categories
		}
	}
	slices.SortStableFunc(all, func(a, b *resource) int {
		return cmp.Or(groups[a.group]-groups[b.group], stability(b.version)-stability(a.version),
			cmp.Compare(b.version, a.version), cmp.Compare(a.Name, b.Name))
	})
	return all
}

func stability(version string) int {
	switch {
	case strings.Contains(version, "alpha"):
		return 0
	case strings.Contains(version, "beta"):
		return 1
	}
	return 2
}

// declaredResources lists the kinds that have a generated client with verbs, and that the release has not removed.
func (r *release) declaredResources() (found []*resource) {
	for _, file := range must(filepath.Glob(filepath.Join(r.modules["api"], "*", "v*", "register.go"))) {
		folder := filepath.Dir(file)
		version := filepath.Base(folder)
		p := r.pkg("k8s.io/api/" + filepath.Base(filepath.Dir(folder)) + "/" + version)
		for _, kind := range slices.Sorted(maps.Keys(p.types)) {
			decl := p.types[kind]
			isStable := stability(version) == 2
			if !decl.markers.has("genclient") || decl.markers.has("genclient:noVerbs") || !isStable && r.isRetired(p, kind) {
				continue
			}
			entry := &resource{
				Name: plural(kind), Kind: kind, Verbs: allVerbs, group: p.group, version: version,
				Namespaced: !decl.markers.has("genclient:nonNamespaced"), optional: !isStable,
			}
			if verbs := decl.markers.get("genclient:onlyVerbs"); verbs != "" {
				entry.Verbs = strings.Split(verbs, ",")
			} else if hasStatus(decl) {
				verbs := []string{"get", "patch", "update"}
				entry.subresources = []*resource{{Name: "status", Kind: kind, Verbs: verbs, group: p.group, version: version}}
			}
			found = append(found, entry)
		}
	}
	return found
}

// isRetired says whether an alpha or beta kind is no longer served. One that names no end lasts until it is stable.
func (r *release) isRetired(p *goPackage, kind string) bool {
	if removed, hasEnd := p.removed[kind]; hasEnd {
		return removed <= r.minor
	}
	return r.pkg(packageOf(p.group, "v1")).types[kind] != nil
}

func hasStatus(decl *declaration) bool {
	return slices.ContainsFunc(decl.expr.(*ast.StructType).Fields.List, func(field *ast.Field) bool {
		return field.Names != nil && field.Names[0].Name == "Status"
	})
}

func plural(kind string) string {
	name := strings.ToLower(kind)
	switch {
	case strings.HasSuffix(name, "s"):
		return name + "es"
	case strings.HasSuffix(name, "y"):
		return strings.TrimSuffix(name, "y") + "ies"
	}
	return name + "s"
}

// priorities gives, for each group version, what its APIService says of its place in discovery.
func priorities() map[string]string {
	var list struct {
		Items []struct {
			Spec struct {
				Group, Version                        string
				GroupPriorityMinimum, VersionPriority int
			}
		}
	}
	get("/apis/apiregistration.k8s.io/v1/apiservices", &list)
	found := map[string]string{}
	for _, item := range list.Items {
		spec := item.Spec
		owner := resource{group: spec.Group, version: spec.Version}
		found[owner.apiVersion()] = fmt.Sprintf(" %d %d", spec.GroupPriorityMinimum, spec.VersionPriority)
	}
	return found
}

func formatResources(resources []*resource, priorities map[string]string) []byte {
	var out bytes.Buffer
	heading := ""
	for _, r := range resources {
		if r.apiVersion() != heading {
			heading = r.apiVersion()
			fmt.Fprintln(&out, heading+priorities[heading])
		}
		scope := "cluster"
		if r.Namespaced {
			scope = "namespaced"
		}
		words := []string{r.Name, r.typeName(), r.verbs(), scope}
		if r.ShortNames != nil {
			words = append(words, "short="+strings.Join(r.ShortNames, ","))
		}
		if r.Categories != nil {
			words = append(words, "categories="+strings.Join(r.Categories, ","))
		}
		if r.StorageVersionHash != "" {
			words = append(words, "hash="+r.StorageVersionHash)
		}
		if r.optional {
			words = append(words, "optional")
		}
		fmt.Fprintf(&out, " %s%s\n", strings.Join(words, " "), r.versions.within(span{oldest, newest}, " "))
		for _, sub := range r.subresources {
			words := []string{sub.Name, sub.typeName(), sub.verbs()}
			if sub.apiVersion() != heading {
				words = append(words, sub.apiVersion())
			}
			fmt.Fprintf(&out, " /%s\n", strings.Join(words, " "))
		}
	}
	return out.Bytes()
}

func (r *resource) apiVersion() string { return strings.TrimPrefix(r.group+"/"+r.version, "/") }

func (r *resource) typeName() string { return shortName(packageOf(r.group, r.version), r.Kind) }

func (r *resource) verbs() string {
	if slices.Equal(r.Verbs, allVerbs) {
		return "*"
	}
	return strings.Join(r.Verbs, ",")
}
