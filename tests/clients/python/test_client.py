"""Both tests create the same ConfigMap, which works because each has its own cluster."""

import pytest
from conftest import Cluster
from kubernetes import client, watch

SETTINGS = client.V1ConfigMap(metadata=client.V1ObjectMeta(name="settings"), data={"colour": "red"})


def test_a_watch_sees_a_create_and_a_patch(cluster: Cluster) -> None:
    core = client.CoreV1Api(cluster.api)
    before = core.list_namespaced_config_map("default").metadata
    assert before
    core.create_namespaced_config_map("default", SETTINGS)
    core.patch_namespaced_config_map("settings", "default", {"data": {"colour": "blue"}})

    events = watch.Watch().stream(
        core.list_namespaced_config_map, "default", resource_version=before.resource_version, timeout_seconds=60
    )
    seen = [(event["type"], event["object"].data["colour"]) for event in (next(events), next(events))]
    assert seen == [("ADDED", "red"), ("MODIFIED", "blue")]


def test_an_injected_fault_fails_one_create(cluster: Cluster) -> None:
    core = client.CoreV1Api(cluster.api)
    reactor = {"match": {"verbs": ["create"], "resource": "configmaps"}, "times": 1, "do": {"fail": {"code": 503}}}
    cluster.control("POST", "reactors", reactor)

    with pytest.raises(client.ApiException) as failure:
        core.create_namespaced_config_map("default", SETTINGS)
    assert failure.value.status == 503
    core.create_namespaced_config_map("default", SETTINGS)
    assert [action["code"] for action in cluster.control("GET", "actions")["items"]] == [503, 201]
