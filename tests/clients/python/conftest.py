"""Gives each test a cluster of its own. Run the tests with: kubefake run -- pytest"""

import os
from collections.abc import Iterator
from typing import Any

import pytest
import urllib3
import yaml
from kubernetes import client, config


class Cluster:
    """A client for one cluster, and kubefake's control API for it."""

    def __init__(self, kubeconfig: str) -> None:
        self.api: client.ApiClient = config.new_client_from_config_dict(yaml.safe_load(kubeconfig))

    def control(self, method: str, path: str, body: dict[str, Any] | None = None) -> Any:
        settings = self.api.configuration
        headers = {"Authorization": settings.auth_settings()["BearerToken"]["value"]}
        with urllib3.PoolManager(ca_certs=settings.ssl_ca_cert) as http:
            answer = http.request(method, f"{settings.host}/kubefake/v1/{path}", json=body, headers=headers)
        assert answer.status < 300, answer.data
        return answer.json()


@pytest.fixture(scope="session")
def server() -> Cluster:
    with open(os.environ["KUBECONFIG"]) as kubeconfig:
        return Cluster(kubeconfig.read())


@pytest.fixture
def cluster(server: Cluster) -> Iterator[Cluster]:
    """A fork of the server's first cluster, with whatever was loaded into that."""
    fork = server.control("POST", "clusters", {"from": "default"})
    yield Cluster(fork["kubeconfig"])
    server.control("DELETE", f"clusters/{fork['name']}")
