"""Cuts an ONNX graph into stages that, run in order, compute exactly what it does."""

from collections.abc import Iterator, Sequence

import onnx


def cut(model: onnx.ModelProto, goals: Sequence[str]) -> Iterator[onnx.ModelProto]:
    """One stage for each goal, with the nodes that it needs and that no earlier stage has run.

    A stage gives its goal, and whatever else of its work a later stage reads.
    """
    graph = model.graph
    groups = _group(graph.node, goals)
    reads = [{name for node in nodes for name in node.input if name} for nodes in groups]
    weights = {weight.name: weight for weight in graph.initializer}
    types = {each.name: each for each in (*graph.input, *graph.value_info, *graph.output)}
    for index, (goal, nodes) in enumerate(zip(goals, groups, strict=True)):
        made = {name for node in nodes for name in node.output}
        inputs = reads[index] - made - weights.keys()
        outputs = made & {goal}.union(*reads[index + 1 :])
        stage = onnx.helper.make_graph(
            nodes,
            goal,
            [types[name] for name in sorted(inputs)],
            [types[name] for name in sorted(outputs)],
            [weights[name] for name in sorted(reads[index] & weights.keys())],
        )
        yield onnx.helper.make_model(
            stage, ir_version=model.ir_version, opset_imports=model.opset_import
        )


def _group(nodes: Sequence[onnx.NodeProto], goals: Sequence[str]) -> list[list[onnx.NodeProto]]:
    unclaimed = dict(enumerate(nodes))
    makers = {name: place for place, node in unclaimed.items() for name in node.output if name}
    groups = []
    for goal in goals:
        claimed, wanted = {}, [makers[goal]]
        while wanted:
            if (place := wanted.pop()) in unclaimed:
                claimed[place] = unclaimed.pop(place)
                wanted += [makers[name] for name in claimed[place].input if name in makers]
        groups.append([claimed[place] for place in sorted(claimed)])
    return groups
