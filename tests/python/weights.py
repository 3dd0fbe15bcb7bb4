"""What the suites on external parameters share: modules with globals, and GGUF files."""

import gguf
import ml_dtypes
import numpy as np

Q = gguf.GGMLQuantizationType
ELEMENTS = {
    np.dtype(dtype): name
    for name, dtype in {
        "i1": bool,
        "i8": np.int8,
        "i32": np.int32,
        "i64": np.int64,
        "ui8": np.uint8,
        "ui16": np.uint16,
        "bf16": ml_dtypes.bfloat16,
        "f16": np.float16,
        "f32": np.float32,
        "f64": np.float64,
        "complex<f32>": np.complex64,
    }.items()
}
# Where each encoding has the f16 numbers of a block, in bytes.
HALVES = {
    Q.Q4_0: [0],
    Q.Q4_1: [0, 2],
    Q.Q5_0: [0],
    Q.Q5_1: [0, 2],
    Q.Q8_0: [0],
    Q.Q2_K: [80, 82],
    Q.Q3_K: [108],
    Q.Q4_K: [0, 2],
    Q.Q5_K: [0, 2],
    Q.Q6_K: [208],
    Q.TQ1_0: [52],
    Q.TQ2_0: [64],
    Q.IQ1_S: [0],
    Q.IQ1_M: [],
    Q.IQ2_XXS: [0],
    Q.IQ2_XS: [0],
    Q.IQ2_S: [0],
    Q.IQ3_XXS: [0],
    Q.IQ3_S: [0],
    Q.IQ4_NL: [0],
    Q.IQ4_XS: [0],
    Q.MXFP4: [],
    Q.NVFP4: [],
}


def tensor(shape, element="f32"):
    return f"tensor<{''.join(f'{n}x' for n in shape)}{element}>"


def type_of(array):
    return tensor(array.shape, ELEMENTS[array.dtype])


def string(name):
    """A string of MLIR."""
    return '"' + "".join(f"\\{byte:02X}" for byte in name.encode()) + '"'


def declare(key, of_type, scope="model", config=""):
    prefix = f"{string(scope)}::" if scope else ""
    name = f"#flow.parameter.named<{prefix}{string(key)}{config}>"
    return f"util.global private @{string(key)} = {name} : {of_type}\n"


def returning(types, attributes="", **how):
    """A module that returns its parameters, given as a type for each key."""
    loads = "".join(
        f"%{i} = util.global.load @{string(key)} : {t}\n"
        for i, (key, t) in enumerate(types.items())
    )
    values = ", ".join(f"%{i}" for i in range(len(types)))
    results = ", ".join(types.values())
    return f"""module attributes {{{attributes}}} {{
      {"".join(declare(key, t, **how) for key, t in types.items())}
      func.func @main() -> ({results}) {{ {loads} return {values} : {results} }}
    }}"""


def random_blocks(rng, shape, kind):
    """Random bytes with small finite scales, and what the gguf package makes of them."""
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    blocks = rng.integers(256, size=(np.prod(shape) // elements, size), dtype=np.uint8)
    for at in HALVES[kind]:
        scales = rng.normal(size=(len(blocks), 1)) / 50
        blocks[:, at : at + 2] = scales.astype(np.float16).view(np.uint8)
    if kind == Q.MXFP4:
        blocks[:, 0] = 120 + blocks[:, 0] % 4
    if kind == Q.IQ1_M:  # The top of its scale's exponent.
        blocks[:, -1] &= 0xBF
    stored = blocks.reshape(*shape[:-1], -1)
    return stored, gguf.dequantize(stored, kind)


def save_gguf(path, tensors, alignment=None):
    """Each of `tensors` is an array, or its bytes and their encoding."""
    writer = gguf.GGUFWriter(path, "test")
    if alignment:
        writer.data_alignment = alignment
        writer.add_uint32("general.alignment", alignment)
    writer.add_array("nested", [["a", "bc"], ["d"]])
    writer.add_array("numbers", [1.5, 2.5])
    for key, value in tensors.items():
        array, kind = value if isinstance(value, tuple) else (value, None)
        writer.add_tensor(key, array, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
