"""Writes a model with the schema of ai_edge_litert, and runs it with its interpreter."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

graph, model = schema.SubGraphT(), schema.ModelT()
graph.tensors, graph.operators = [schema.TensorT(), schema.TensorT()], [schema.OperatorT()]
for tensor in graph.tensors:
    tensor.shape = [4]
graph.inputs = graph.operators[0].inputs = [0]
graph.outputs = graph.operators[0].outputs = [1]
model.version, model.subgraphs, model.buffers = 3, [graph], [schema.BufferT()]
model.operatorCodes = [schema.OperatorCodeT()]
model.operatorCodes[0].builtinCode = schema.BuiltinOperator.SQUARE
builder = flatbuffers.Builder()
builder.Finish(model.Pack(builder), b"TFL3")

interpreter = Interpreter(model_content=bytes(builder.Output()))
interpreter.allocate_tensors()
interpreter.set_tensor(0, np.array([-2, 0, 0.5, 3], np.float32))
interpreter.invoke()
assert interpreter.get_tensor(1).tolist() == [4, 0, 0.25, 9], interpreter.get_tensor(1)
