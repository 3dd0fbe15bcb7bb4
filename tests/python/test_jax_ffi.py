"""`jax.ffi` targets, written against the headers in jaxlib."""

import ctypes
import gc

import jax
import numpy as np
import pytest
from jax.errors import JaxRuntimeError

from jax_support import assert_like_cpu, build_handlers, run_script

pytestmark = pytest.mark.usefixtures("device")

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
INTEGER = jax.ShapeDtypeStruct((), np.int32)

HANDLERS = """
#include <thread>
#include "xla/ffi/api/ffi.h"
using namespace xla::ffi;
using Out = ResultBuffer<S32>;

Error Add(Buffer<F32>, ResultBuffer<F32> y, float scale, Span<const int32_t> steps, std::string_view mode) {
  if (mode != "add") return Error(ErrorCode::kOutOfRange, "no such mode");
  for (size_t i = 0; i < steps.size(); ++i) y->typed_data()[i] += scale * steps[i];
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(add, Add, Ffi::Bind().Arg<Buffer<F32>>().Ret<Buffer<F32>>()
    .Attr<float>("scale").Attr<Span<const int32_t>>("steps").Attr<std::string_view>("mode"));

extern "C" { int living = 0; }
struct Counter {
  static TypeId id;
  explicit Counter(int value) : value(value) { ++living; }
  ~Counter() { --living; }
  int value;
};
TypeId Counter::id = {};
TypeInfo counter_info = MakeTypeInfo<Counter>();
extern "C" void* type_id() { return &Counter::id; }
extern "C" void* type_info() { return &counter_info; }

using Made = ErrorOr<std::unique_ptr<Counter>>;
Made Start(int32_t start) { return std::make_unique<Counter>(start); }
Made Next(Counter* before) { return std::make_unique<Counter>(10 * before->value); }
Error Count(Counter* instance, Counter* initialized, Out out) {
  *out->typed_data() = initialized->value + instance->value++;
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(instantiate, Start, Ffi::BindInstantiate().Attr<int32_t>("start"));
XLA_FFI_DEFINE_HANDLER_SYMBOL(prepare, Next, Ffi::BindPrepare().Ctx<State<Counter>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(initialize, Next, Ffi::BindInitialize().Ctx<Prepared<Counter>>());
XLA_FFI_DEFINE_HANDLER_SYMBOL(execute, Count, Ffi::Bind().Ctx<State<Counter>>().Ctx<Initialized<Counter>>().Ret<Buffer<S32>>());

Future Later(int32_t value, Out out) {
  Promise promise;
  Future future(promise);
  std::thread([=, place = out->typed_data()]() mutable {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    *place = value;
    value < 0 ? promise.SetError(Error::Internal("too late")) : promise.SetAvailable();
  }).detach();
  return future;
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(later, Later, Ffi::Bind().Attr<int32_t>("value").Ret<Buffer<S32>>());

Error Identify(RunId id, Out out) {
  *out->typed_data() = id.run_id;
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(identify, Identify, Ffi::Bind().Ctx<RunId>().Ret<Buffer<S32>>());

Error Ordinal(int32_t ordinal, AnyBuffer, Out out) {
  *out->typed_data() = ordinal;
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(ordinal, Ordinal, Ffi::Bind().Ctx<DeviceOrdinal>().Arg<AnyBuffer>().Ret<Buffer<S32>>());

Error Bump(Buffer<S32> x, Out) {
  ++*x.typed_data();
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(bump, Bump, Ffi::Bind().Arg<Buffer<S32>>().Ret<Buffer<S32>>());

Error Misalignment(AnyBuffer x, Out out) {
  *out->typed_data() = (reinterpret_cast<uintptr_t>(x.untyped_data()) | reinterpret_cast<uintptr_t>(out->typed_data())) % 64;
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(misalignment, Misalignment, Ffi::Bind().Arg<AnyBuffer>().Ret<Buffer<S32>>());

Error FirstByte(AnyBuffer x, Out out) {
  *out->typed_data() = *static_cast<const uint8_t*>(x.untyped_data());
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(first_byte, FirstByte, Ffi::Bind().Arg<AnyBuffer>().Ret<Buffer<S32>>());

// As many tasks as the pool has threads wait for each other, and the handler waits for them.
Error Meet(ThreadPool pool, Out out) {
  std::atomic<int> arrived = 0, left = 0;
  const int count = pool.num_threads();
  for (int i = 0; i < count; ++i) {
    pool.Schedule([&] {
      for (++arrived; arrived < count;) std::this_thread::yield();
      ++left;
    });
  }
  while (left < count) std::this_thread::yield();
  *out->typed_data() = count;
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(meet, Meet, Ffi::Bind().Ctx<ThreadPool>().Ret<Buffer<S32>>());

struct FfiApi;
template <> struct xla::ffi::CtxDecoding<FfiApi> {
  using Type = const XLA_FFI_Api*;
  static std::optional<Type> Decode(Type api, XLA_FFI_ExecutionContext*, DiagnosticEngine&) { return api; }
};

// Gives a bit for each request that was refused.
Error Ask(const XLA_FFI_Api* api, Out out) {
  int refused = 0, asked = 0;
  const auto note = [&](XLA_FFI_Error* error) { refused |= (error != nullptr) << asked++; };
  const auto name = [&](const char* text, XLA_FFI_TypeId& id) {
    XLA_FFI_Type_Register_Args args{XLA_FFI_Type_Register_Args_STRUCT_SIZE, nullptr, {text, 1}, &id, &counter_info};
    note(api->XLA_FFI_Type_Register(&args));
  };
  XLA_FFI_TypeId a{}, other{12345};
  name("a", a);
  name("a", a);
  name("a", other);
  name("b", a);
  XLA_FFI_State_Get_Args shorter{XLA_FFI_State_Get_Args_STRUCT_SIZE - 8};
  note(api->XLA_FFI_State_Get(&shorter));
  *out->typed_data() = refused;
  return Error::Success();
}
XLA_FFI_DEFINE_HANDLER_SYMBOL(ask, Ask, Ffi::Bind().Ctx<FfiApi>().Ret<Buffer<S32>>());
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    library = ctypes.CDLL(build_handlers(HANDLERS, tmp_path_factory.mktemp("ffi")))
    for name in "later", "identify", "bump", "ask", "misalignment", "first_byte":
        jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(getattr(library, name)))
    return library


def test_attributes_layouts_and_aliases(library):
    capsule = jax.ffi.pycapsule(library.add)
    jax.ffi.register_ffi_target("add_steps", capsule)
    jax.ffi.register_ffi_target("add_steps_here", capsule, platform="canter")

    def add(x, target="add_steps", mode="add"):
        order = (1, 2, 0)
        call = jax.ffi.ffi_call(
            target,
            x,
            input_layouts=[order],
            output_layouts=order,
            input_output_aliases={0: 0},
        )
        return call(
            x, scale=np.float32(0.1), steps=np.arange(-3, 9, dtype=np.int32), mode=mode
        )

    assert_like_cpu(add, X)
    np.testing.assert_array_equal(add(X, "add_steps_here"), add(X))
    with pytest.raises(JaxRuntimeError, match="OUT_OF_RANGE: no such mode"):
        add(X, mode="other")
    with pytest.raises(NotImplementedError, match="must use the XLA FFI"):
        jax.ffi.register_ffi_target("old", capsule, platform="canter", api_version=0)


def test_an_aliased_operand_is_its_result(library):
    bump = jax.ffi.ffi_call("bump", INTEGER, input_output_aliases={0: 0})
    assert_like_cpu(lambda x: (bump(x), x), np.int32(4))
    assert bump(np.int32(4)) == 5


def test_clashing_types_and_older_arguments_are_refused(library):
    assert jax.ffi.ffi_call("ask", INTEGER)() == 0b11100


@pytest.mark.parametrize("platform", ["cpu", "canter"])
def test_state_lives_as_long_as_its_stage(library, platform):
    def capsule_of(getter):
        getter.restype = ctypes.c_void_p
        return jax.ffi.pycapsule(ctypes.c_void_p(getter()))

    parts = {x: capsule_of(getattr(library, x)) for x in ("type_id", "type_info")}
    jax.ffi.register_ffi_type("counter", parts, platform)
    stages = "instantiate", "prepare", "initialize", "execute"
    handlers = {x: jax.ffi.pycapsule(getattr(library, x)) for x in stages}
    jax.ffi.register_ffi_target(f"count_{platform}", handlers, platform=platform)

    call = jax.ffi.ffi_call(f"count_{platform}", INTEGER, has_side_effect=True)
    count = jax.jit(lambda: call(start=np.int32(3)))
    living = ctypes.c_int.in_dll(library, "living")
    assert (count(), count(), living.value) == (303, 404, 1)
    jax.clear_caches()
    gc.collect()
    assert living.value == 0


def test_futures(library):
    later = jax.ffi.ffi_call("later", INTEGER)
    assert jax.jit(lambda: later(value=np.int32(5)) + 1)() == 6
    with pytest.raises(JaxRuntimeError, match="INTERNAL: too late"):
        later(value=np.int32(-1))


def test_each_run_has_one_id(library):
    identify = jax.ffi.ffi_call("identify", INTEGER, has_side_effect=True)
    twice = jax.jit(lambda: (identify(), identify()))
    (a, b), (c, d) = twice(), twice()
    assert a == b != c == d


def test_a_slice_is_aligned_as_on_cpu(library):
    misalignment = jax.ffi.ffi_call("misalignment", INTEGER)
    function = jax.jit(lambda x: [misalignment(x[i:]) for i in range(4)])
    assert function(X.ravel()) == [0] * 4


def test_narrow_integers_are_packed_as_on_cpu(library):
    first_byte = jax.ffi.ffi_call("first_byte", INTEGER)
    assert_like_cpu(first_byte, np.array([1, -2, 3], jax.numpy.int4))


@pytest.mark.parametrize("platform", ["canter", "cpu"])
def test_a_handler_sees_the_ordinal_of_its_device(library, platform):
    script = f"""
import ctypes, jax, numpy as np
jax.ffi.register_ffi_target("ordinal", jax.ffi.pycapsule(ctypes.CDLL({str(library._name)!r}).ordinal))
def block(x):
    return jax.ffi.ffi_call("ordinal", x)(x)
mesh = jax.sharding.Mesh(np.array(jax.devices())[[3, 1, 0, 2]], "a")
sharded = jax.shard_map(block, mesh=mesh, in_specs=jax.P("a"), out_specs=jax.P("a"), check_vma=False)
print(jax.jit(sharded)(np.zeros(4, "i4")), jax.jit(block)(jax.device_put(np.int32(0), jax.devices()[2])))"""
    out, _ = run_script(script, JAX_PLATFORMS=platform, JAX_NUM_CPU_DEVICES="4")
    assert out == "[3 1 0 2] 2\n"


def test_a_handler_has_a_pool_of_threads(library):
    script = f"""
import ctypes, jax
jax.ffi.register_ffi_target("meet", jax.ffi.pycapsule(ctypes.CDLL({str(library._name)!r}).meet))
print(jax.ffi.ffi_call("meet", jax.ShapeDtypeStruct((), "int32"))())"""
    assert run_script(script, JAX_PLATFORMS="canter", CANTER_THREADS="3") == ("3\n", "")
