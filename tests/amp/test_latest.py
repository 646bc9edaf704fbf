"""A plan says where `latest` will be."""

from rig.project import ETH, derived


def write(project, version, label):
    sql = f"SELECT '{label}' AS label FROM eth.blocks WHERE block_num = 0"
    project.write(ETH, derived("report", "ready.block = 0", version=version, labels=sql))


def publish(amp, project, version, label):
    """Gives whether the plan said that `latest` stays, and the label that a reader then gets."""
    write(project, version, label)
    stays = "LATEST_STAYS" in [each["reason"] for each in project.plan().get("findings", [])]
    project.apply()
    (read,) = amp.column("acme/report@latest", "labels", "label")
    return stays, read


def test_latest_stays_above_a_lower_version(amp, project):
    assert publish(amp, project, "2.0.0", "B") == (False, "B")
    assert publish(amp, project, "1.6.0", "C") == (True, "B")


def test_latest_moves_down_once_a_lower_version_holds_its_manifest(amp, project):
    assert publish(amp, project, "1.0.0", "A") == (False, "A")
    assert publish(amp, project, "2.0.0", "B") == (False, "B")
    assert publish(amp, project, "1.5.0", "B")[1] == "B"
    # Amp compares 1.6.0 with 1.5.0, the last version to be given `latest`'s manifest.
    assert publish(amp, project, "1.6.0", "C") == (False, "C")
