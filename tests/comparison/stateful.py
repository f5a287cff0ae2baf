"""Operators that look things up, keep variables, or call other subgraphs."""

from catalog import operator
from graph import Graph


@operator("EMBEDDING_LOOKUP")
def embedding(g, name):
    table = [g.size(), *g.shape(g.size(3))]
    g.op(name, [g.input(g.shape(1), "int32", (0, table[0] - 1)), g.operand(table)])


@operator("EMBEDDING_LOOKUP_SPARSE")
def sparse_embedding(g, name):
    inputs = [g.input([3], "int32", (0, 3)), g.numbers([[0, 0], [2, 0], [2, 1]]), g.numbers([3, 2])]
    g.op(name, [*inputs, g.input([3]), g.operand([4, *g.shape(g.size(2))])], combiner=g.size(2, 0))


@operator("HASHTABLE_LOOKUP")
def sorted_lookup(g, name):
    inputs = [g.input(g.shape(1), "int32"), g.numbers([1, 3, 4]), g.operand([3, *g.shape(1)])]
    g.op(name, inputs, [g.tensor(), g.tensor(kind="uint8", grid=False)])


@operator("LSH_PROJECTION")
def projection(g, name):
    shape = g.shape(g.size(3))
    inputs = [g.operand([3, 2]), g.input(shape, "int32"), g.operand(shape[:1])]
    g.op(name, inputs, [g.tensor(kind="int32")], "LSHProjection", type=g.size(2))


@operator("SKIP_GRAM", "string")
def skip_gram(g, name):
    g.op(name, [g.input([1])], ngramSize=2, maxSkipSize=1, includeAllNgrams=True)


@operator("HASHTABLE HASHTABLE_IMPORT HASHTABLE_FIND HASHTABLE_SIZE", "string")
def hashtable(g, name):
    table = g.op("HASHTABLE", [], [g.tensor([1], "resource")], keyDtype=4, valueDtype=5)
    g.op("HASHTABLE_IMPORT", [table, g.input([3], "int64", (0, 4)), g.input([3])], [])
    if name == "HASHTABLE_SIZE":
        g.op(name, [table], [g.tensor(kind="int64")])
    else:
        g.op("HASHTABLE_FIND", [table, g.input(g.shape(), "int64"), g.input([1])])


def variable(g):
    return g.op("VAR_HANDLE", [], [g.tensor(kind="resource")], container="", sharedName="v")


@operator("VAR_HANDLE ASSIGN_VARIABLE READ_VARIABLE CALL_ONCE")
def variables(g, name):
    """As a streaming model keeps its state: it is set once, and read and written on each call."""
    shape, start = [g.size() for _ in range(g.size(4))], Graph(g.random, g.type, g)
    start.op("ASSIGN_VARIABLE", [variable(start), start.constant(shape)], [])
    g.op("CALL_ONCE", [], [], initSubgraphIndex=start.index)
    kept = g.op("READ_VARIABLE", [handle := variable(g)], [g.tensor(shape)])
    total = g.op("ADD", [kept, g.input(shape)], options="Add")
    g.op("ASSIGN_VARIABLE", [handle, total], [])
    g.op("ABS", [total])


@operator("IF STABLEHLO_CASE STABLEHLO_COMPOSITE")
def branch(g, name):
    shape = g.shape()
    first, second = (g.body(each, [shape, shape]) for each in ("MAXIMUM", "MINIMUM"))
    inputs = [g.input(shape), g.input(shape)]
    if name == "IF":
        inputs.insert(0, g.input([1], "bool"))
        g.op(name, inputs, thenSubgraphIndex=first, elseSubgraphIndex=second)
    elif name == "STABLEHLO_CASE":
        inputs.insert(0, g.input([], "int32", (0, 2)))
        g.op(name, inputs, branchSubgraphIndices=[first, second])
    else:
        fields = {"name": "ours", "decompositionSubgraphIndex": first, "compositeAttributes": [0]}
        g.op(name, inputs, options="StableHLOComposite", **fields)


@operator("WHILE")
def loop(g, name):
    shape, condition, body = g.shape(), Graph(g.random, g.type, g), Graph(g.random, g.type, g)
    count, _ = condition.input([], "int32"), condition.input(shape)
    condition.op("LESS", [count, condition.numbers(3, fixed=True)], [condition.tensor(kind="bool")])
    count, x, first = body.input([], "int32"), body.input(shape), shape
    count = body.op("ADD", [count, body.numbers(1, fixed=True)], [body.tensor(kind="int32")], "Add")
    if shape and g.chance():  # Then the body is prepared again for each turn, for another size.
        x = body.op("CONCATENATION", [x, x], [body.tensor([2 * shape[0], *shape[1:]])], axis=0)
        shape = [2 * shape[0], *shape[1:]]
    y = body.op("MUL", [x, body.constant([1] * len(shape))], [body.tensor(shape)], "Mul")
    body.subgraph.outputs = [count, y]
    inputs, outputs = (
        [g.input([], "int32", (0, 3)), g.input(first)],
        [g.tensor(kind="int32"), g.tensor()],
    )
    g.op(name, inputs, outputs, condSubgraphIndex=condition.index, bodySubgraphIndex=body.index)
