import networkx as nx
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import exactcomp as ec

f = ec.factor
TENT = f("Min(2*x, 2 - 2*x)")


def graph(edges, **factors):
    G = nx.DiGraph([tuple(edge.split(">")) for edge in edges.split()])
    for node, factor in factors.items():
        G.add_node(node, factor=factor)
    return G


@pytest.mark.parametrize(
    ("G", "chain"),
    [
        (
            graph("x>u y>u x>v y>v u>w v>w", u="Abs(x - y)", v="Max(x, y)", w="u + 2*v"),
            [["Abs(x - y)", "Max(x, y)"], "u + 2*v"],
        ),
        (graph("x>u y>u u>w x>w", u="Abs(x - y)", w="u*x"), [["Abs(x - y)", "x"], "u*x"]),
        (graph("x>u y>u y>v", u="Abs(x - y)", v="relu(y)"), [["Abs(x - y)", "relu(y)"]]),
        (graph("x>u y>u u>w y>z", u="x*y", w="Abs(u)", z="2*y"), [["x*y", "2*y"], ["Abs(u)", "z"]]),
    ],
)
def test_a_graph_is_its_chain_of_factors(G, chain):
    F = ec.from_networkx(G)
    expected = ec.compose(*map(f, reversed(chain)))
    assert F.names == ("x", "y")
    assert ec.identical(F, expected, (-1, 1)) if "x*y" not in chain[0] else F(2, -3) == expected(2, -3)
    assert (ec.sparsity(F), ec.complexity(F)) == (ec.sparsity(expected), ec.complexity(expected))


@pytest.mark.parametrize(
    "F",
    [
        TENT,
        sympy.sqrt(3) * (TENT + TENT @ TENT),
        TENT * TENT - f("x"),
        ec.stack(f("Max(a, b)"), f("a - b"))[::-1],
        ec.network([([[1, -2], [3, 1]], [0, -1]), ([[1, -1]], [0])]),
    ],
)
def test_it_inverts_the_graph_of_a_composition(F):
    G = ec.from_networkx(F.graph)
    assert (G.dag.nodes, G.scale, G.names) == (F.dag.nodes, F.scale, F.names)


@given(st.data())
def test_against_evaluating_node_by_node(data):
    rules = {"Max({}, {})": max, "{} - 2*{}": lambda a, b: a - 2 * b, "Abs({})*{}": lambda a, b: abs(a) * b}
    values = {name: data.draw(st.integers(-5, 5)) for name in ("x2", "x10", "y")}
    point = list(values.values())
    G = nx.DiGraph()
    G.add_nodes_from(reversed(values))
    for index in range(data.draw(st.integers(1, 6))):
        text = data.draw(st.sampled_from(list(rules)))
        a, b = (data.draw(st.sampled_from(list(values))) for _ in "ab")
        G.add_node(f"n{index}", factor=text.format(a, b))
        G.add_edges_from([(a, f"n{index}"), (b, f"n{index}")])
        values[f"n{index}"] = rules[text](values[a], values[b])
    sinks = [node for node in [*list(values)[3:], "x2", "x10", "y"] if not G.out_degree(node)]
    found = ec.from_networkx(G)(*point)
    assert (found if len(sinks) > 1 else (found,)) == tuple(values[sink] for sink in sinks)


def test_compositions_constants_and_vectors_as_nodes():
    G = graph("p>t t>s c>s", t=TENT @ TENT @ f("a + b"), c="sqrt(2)", s="t + c")
    G.nodes["p"]["size"] = 2
    assert ec.from_networkx(G)("1/16", "1/16") == sympy.sqrt(2) + sympy.Rational(1, 2)


@pytest.mark.parametrize(
    ("G", "message"),
    [
        (graph("x>u u>v v>u", u="x + v", v="u"), "node 'u' lies on the cycle"),
        (graph("x>u u>v", v="u"), "node 'u': it has predecessors and no factor"),
        (graph("x>u y>v", u="x + y", v="y"), "node 'u'.*'y'"),
        (graph("x>u y>u", u=ec.affine([[1, 2, 3]])), "node 'u': its factor has 3 input"),
        (graph("x>u u>v", u=["x", "2*x"], v="u"), "node 'v'.*'u' for one number"),
        (graph("x>u z>u", u=f("x - y")), "node 'u'.*'y', which is not one of its predecessors"),
        (graph("x>u", u="x +"), "node 'u'"),
        (nx.Graph([(1, 2)]), "expected a networkx.DiGraph"),
        (nx.DiGraph(), "no input"),
    ],
)
def test_a_fault_names_its_node(G, message):
    with pytest.raises(ec.InputError, match=message):
        ec.from_networkx(G)
