"""What the suites on ONNX share: models from text, and onnxruntime as the oracle."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
from onnx import numpy_helper

import canter
from canter import graph

RNG = np.random.default_rng(3)


def f(*shape):
    return RNG.normal(size=shape).astype("f4")


def model_of(body, inputs, opset=17, functions="", **weights):
    """From ONNX's text. The outputs are the values y, y1, y2 and y3."""
    imports = f'["": {opset}, "com.microsoft": 1, "local": 1]'
    model = onnx.parser.parse_model(
        f"<ir_version: 10, opset_import: {imports}> g ({inputs}) => () {{ {body} }} {functions}"
    )
    made = [name for node in model.graph.node for name in node.output]
    model.graph.output.extend(
        onnx.ValueInfoProto(name=name)
        for name in made
        if name in ("y", "y1", "y2", "y3")
    )
    model.graph.initializer.extend(
        numpy_helper.from_array(np.asarray(v), k) for k, v in weights.items()
    )
    return model


def oracle(model, inputs):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    options.graph_optimization_level = (
        onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    )
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    return session.run(
        None, {i.name: x for i, x in zip(session.get_inputs(), inputs, strict=True)}
    )


def read(model, folder):
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return graph.read_onnx(folder / "m.onnx")


def agree(model, folder, *calls):
    """One imported text serves all the calls."""
    module = graph.convert(read(model, folder), graph.ExternalAlways())
    canter.parameters.save(folder / "w.irpa", module.external_parameters)
    run = canter.compile(str(module), parameters={"model": folder / "w.irpa"})
    for inputs in calls:
        results = run(*inputs)
        results = results if isinstance(results, tuple) else [results]
        for result, expected in zip(results, oracle(model, inputs), strict=True):
            np.testing.assert_allclose(
                result, expected, rtol=1e-4, atol=1e-5, strict=True
            )


def ints(*values):
    return np.array(values, "i8")
