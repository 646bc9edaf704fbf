"""A change that takes something from readers is refused, unless it is allowed by name."""

import pytest
from rig import QueryError, Reader
from rig.project import ETH, derived, errors_in, label_of, labelled

GAS = "acme/gas@latest"
NO_LABEL = "SELECT block_num FROM eth.blocks"


@pytest.fixture(autouse=True)
def published(project):
    project.write(ETH, labelled("A", "ready.block = 20"))
    project.apply()


def assert_needs_allow(amp, project, reason):
    """Applies the project in the end."""
    other = "NOT_DEPLOYED" if reason != "NOT_DEPLOYED" else "WOULD_GO_BACK"
    assert errors_in(project.plan(status=2)) == [reason]
    assert reason in project.apply("--allow", other, status=2)
    assert (label_of(amp, GAS), amp.height(GAS, "per_block")) == ("A", 20)
    project.apply("--allow", reason)


def test_an_end_below_the_served_height(amp, project):
    project.write(ETH, labelled("B", "deploy.end_block = 10", version="1.0.1"))
    assert_needs_allow(amp, project, "WOULD_GO_BACK")
    assert amp.column(GAS, "per_block") == list(range(11))


def test_no_job_over_a_deployed_version(amp, project):
    project.write(ETH, labelled("B", "deploy = false", version="1.0.1"))
    assert_needs_allow(amp, project, "NOT_DEPLOYED")
    with pytest.raises(QueryError):
        amp.height(GAS, "per_block")


def test_a_dropped_column_under_a_patch_version(amp, project):
    project.write(ETH, derived("gas", version="1.0.1", per_block=NO_LABEL))
    assert_needs_allow(amp, project, "BREAKING_CHANGE")
    assert amp.height(GAS, "per_block") == 20
    with pytest.raises(QueryError, match="label"):
        label_of(amp, GAS)


def test_a_dropped_column_that_shows_only_once_the_source_is_registered(amp, project, ampgw):
    project.write_next_eth(derived("gas", version="1.1.0", per_block=NO_LABEL))
    assert errors_in(project.plan()) == []
    with Reader(amp, GAS):
        applying = ampgw.start("apply --yes --project", project.folder)
        assert applying.wait() != 0, applying.out.text
    assert "BREAKING_CHANGE" in applying.out.text + applying.err.text
    assert (label_of(amp, GAS), len(amp.jobs())) == ("A", 2)
