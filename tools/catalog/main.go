// Catalog writes the facts that kubefake holds about built-in types. See docs/catalog.md.
//
// It reads the Go API modules of every covered release, and the discovery of the real server that kubectl reaches.
package main

import (
	"flag"
	"log"
	"os"
	"path/filepath"
)

// The minor versions covered, and the one whose facts win where releases disagree.
const oldest, reference, newest = 33, 34, 37

// Types that no resource leads to.
var metaTypes = []string{
	"DeleteOptions", "ListMeta", "PartialObjectMetadataList", "Status", "Table", "WatchEvent",
}

func main() {
	log.SetFlags(0)
	out := flag.String("out", "../../server/src/catalog", "the folder to write to")
	flag.Parse()

	served := discover()
	var releases []*release
	for minor := oldest; minor <= newest; minor++ {
		releases = append(releases, openRelease(minor))
	}
	resources := allResources(served, releases)
	for _, release := range releases {
		for _, name := range metaTypes {
			release.describe(release.pkg(metaPackage), name)
		}
		// Its fields have other numbers than in v1.
		release.describe(release.pkg(metaPackage+"beta1"), "PartialObjectMetadataList")
		for _, resource := range resources {
			if resource.versions.has(release.minor) {
				release.describeKind(resource.group, resource.version, resource.Kind)
				for _, sub := range resource.subresources {
					release.describeKind(sub.group, sub.version, sub.Kind)
				}
			}
		}
	}
	check(os.WriteFile(filepath.Join(*out, "resources.txt"), formatResources(resources, priorities()), 0o644))
	check(os.WriteFile(filepath.Join(*out, "types.txt"), formatTypes(releases), 0o644))
	for _, resource := range policyResources {
		check(os.WriteFile(filepath.Join(*out, "policy", resource+".json"), formatPolicy(resource), 0o644))
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
