"""The Dockerfile, the Compose file and the manifests, against their schemas and the daemon."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from harness import REPO, headrace

kubernetes_validate = pytest.importorskip("kubernetes_validate")

DEPLOY = REPO / "deploy"
BASE = DEPLOY / "kubernetes"
KUSTOMIZATION = yaml.safe_load((BASE / "kustomization.yaml").read_text())
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
DOCKERFILE = (REPO / "Dockerfile").read_text()


def manifest(name):
    return yaml.safe_load((BASE / name).read_text())


@pytest.mark.parametrize("version", ["1.32", "1.37"])
@pytest.mark.parametrize("name", KUSTOMIZATION["resources"])
def test_a_manifest_fits_its_schema(name, version):
    kubernetes_validate.validate(manifest(name), version, strict=True)


def test_the_schema_catches_a_misspelt_field():
    wrong = manifest("daemonset.yaml")
    wrong["spec"]["template"]["spec"]["containers"][0]["livenesProbe"] = {}
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(wrong, "1.37", strict=True)


@pytest.mark.skipif(not shutil.which("kubectl"), reason="needs kubectl")
def test_the_base_builds_with_this_version_of_the_image():
    built = subprocess.check_output(["kubectl", "kustomize", BASE], text=True)
    version = headrace("--version").stdout.split()[1]
    assert set(re.findall(r"image: (\S+)", built)) == {f"headrace:{version}"}
    assert {document["kind"] for document in yaml.safe_load_all(built)} == {"DaemonSet", "Service"}


@pytest.mark.skipif(not shutil.which("hadolint"), reason="needs hadolint")
def test_the_dockerfile_passes_hadolint():
    subprocess.run(["hadolint", REPO / "Dockerfile"], check=True)


def test_every_variable_is_one_that_the_daemon_reads():
    texts = [DOCKERFILE, str(COMPOSE), str(manifest("daemonset.yaml"))]
    names = {name for text in texts for name in re.findall(r"\bHEADRACE_(\w+)", text)}
    flags = {"--" + name.lower().replace("_", "-") for name in names - {"ROOTS"}}
    assert "--token-file" in flags
    assert flags <= set(re.findall(r"--[-\w]+", headrace("serve", "--help").stdout))


def test_the_probes_and_the_scraper_ask_for_pages_that_need_no_token(daemon):
    pod = manifest("daemonset.yaml")["spec"]["template"]
    (container,) = pod["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    notes = pod["metadata"]["annotations"]
    asked = [(int(notes["prometheus.io/port"]), notes["prometheus.io/path"])]
    for kind in ("startup", "readiness", "liveness"):
        request = container[f"{kind}Probe"]["httpGet"]
        asked.append((ports[request["port"]], request["path"]))
    for port, path in asked:
        assert f"HEADRACE_HTTP=0.0.0.0:{port} " in DOCKERFILE
        assert daemon.get(path)[0] == 200


def test_compose_mounts_what_prometheus_and_grafana_look_for():
    mounts = dict(
        volume.split(":")[:2]
        for name in ("prometheus", "grafana")
        for volume in COMPOSE["services"][name]["volumes"]
        if volume.startswith("./")
    )
    assert all((DEPLOY / folder).is_dir() for folder in mounts)
    assert "headrace:9411" in (DEPLOY / "prometheus/prometheus.yml").read_text()
    provisioning = "".join(map(Path.read_text, DEPLOY.glob("grafana/provisioning/*/*")))
    assert "http://prometheus:9090" in provisioning
    assert f"path: {mounts['./grafana/dashboards']}\n" in provisioning
