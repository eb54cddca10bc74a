package main

import (
	"encoding/json"
	"fmt"
	"strings"
)

// The resources whose objects make up the RBAC policy of a fresh server.
var policyResources = []string{"clusterroles", "clusterrolebindings", "roles", "rolebindings"}

// formatPolicy lists a fresh server's objects of one resource as JSON, one rule a line, without what the server
// fills in and without the label and the annotation that all of them have.
func formatPolicy(resource string) []byte {
	var list struct{ Items []map[string]any }
	get("/apis/rbac.authorization.k8s.io/v1/"+resource, &list)
	var objects []string
	for _, object := range list.Items {
		metadata := object["metadata"].(map[string]any)
		for _, field := range []string{"annotations", "creationTimestamp", "managedFields", "resourceVersion", "uid"} {
			delete(metadata, field)
		}
		labels := metadata["labels"].(map[string]any)
		if delete(labels, "kubernetes.io/bootstrapping"); len(labels) == 0 {
			delete(metadata, "labels")
		}
		rules, _ := object["rules"].([]any)
		delete(object, "rules")
		text := string(must(json.Marshal(object)))
		if len(rules) > 0 {
			var lines []string
			for _, rule := range rules {
				lines = append(lines, "  "+string(must(json.Marshal(rule))))
			}
			text = fmt.Sprintf("%s,\"rules\":[\n%s]}", strings.TrimSuffix(text, "}"), strings.Join(lines, ",\n"))
		}
		objects = append(objects, text)
	}
	return fmt.Appendf(nil, "[\n%s\n]\n", strings.Join(objects, ",\n"))
}
