"""The bow-tie, the drawing and the markup faults, each by itself."""

from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest

from crawlhouse.parsing.charset import parse_html
from crawlhouse.parsing.html.markup_faults import find_faults
from crawlhouse.query.report.bow_tie import BowTie, bow_tie
from crawlhouse.query.report.host_graph import lay_out

SOUND = '<!DOCTYPE html><html lang="en"><meta charset="utf-8"><title>T</title><img id=a alt="" src="?a=1&b=2"><p>'


@pytest.mark.parametrize("seed", range(5))
def test_the_bow_tie_agrees_with_networkx(seed):
    graph = nx.gnm_random_graph(300, 450, seed=seed, directed=True)
    core = max(nx.strongly_connected_components(graph), key=len)
    inward, outward = nx.ancestors(graph, min(core)) - core, nx.descendants(graph, min(core)) - core
    joined = nx.node_connected_component(graph.to_undirected(), min(core))
    parts = core, inward, outward, joined - core - inward - outward, set(graph) - joined
    assert bow_tie(300, *np.array(graph.edges).T) == BowTie(*map(len, parts))


def test_a_dense_host_graph_keeps_its_labels_apart_and_every_host_linked():
    hosts = {f"h{n}": n for n in range(24)}
    drawing = lay_out(hosts, {pair: hosts[pair[0]] * hosts[pair[1]] + 1 for pair in permutations(hosts, 2)})
    for one, other in combinations(drawing.dots, 2):
        assert one.at.real * other.at.real < 0 or abs(one.label.imag - other.label.imag) > 16
    assert {host for arrow in drawing.arrows for host in (arrow.source, arrow.target)} == set(hosts)


@pytest.mark.parametrize(
    ("fault", "sound", "faulty"),
    [
        ("no_doctype", "<!DOCTYPE html>", ""),
        ("no_charset", '<meta charset="utf-8">', ""),
        ("no_title", "<title>T</title>", "<svg><title>T</title></svg>"),
        ("no_lang", ' lang="en"', ""),
        ("duplicate_id", "<p>", "<p id=a>"),
        ("image_without_alt", ' alt=""', ""),
        ("duplicate_attribute", "<p>", "<p class=a class=b>"),
        ("malformed_tag", "<p>", '<p class="a"">'),
        ("cut_off", "<p>", "<p class"),
    ],
)
def test_each_markup_fault_is_found_alone(fault, sound, faulty):
    assert find_faults(parse_html(SOUND.replace(sound, faulty).encode(), None)) == (fault,)
