#include "api/parameters.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/block_layout.h"
#include "stablehlo/globals.h"

namespace canter::api {
namespace {

using parameters::Archive;
using parameters::Parameter;
using stablehlo::Attr;
using stablehlo::Builder;
using stablehlo::Module;
using stablehlo::Op;
using stablehlo::OpKind;
using stablehlo::Type;
using stablehlo::Value;

// More than this many say nothing new: the archive is the wrong one.
constexpr size_t kMaxErrors = 20;

void collect_loaded(const stablehlo::Region& region, std::unordered_set<std::string_view>& symbols) {
  for (const Op& op : region) {
    if (op.kind() == OpKind::kGlobalLoad) symbols.insert(op.text("global"));
    for (size_t i = 0; i < op.region_count(); ++i) collect_loaded(op.region(i), symbols);
  }
}

std::vector<const Op*> loaded_globals(const Module& module) {
  std::unordered_set<std::string_view> loaded;
  collect_loaded(module.body(), loaded);
  std::vector<const Op*> globals = globals_of(module);
  std::erase_if(globals, [&](const Op* global) { return !loaded.contains(global->text("sym_name")); });
  return globals;
}

// From the order [block of a row][row] to row-major.
Result<Parameter> with_rows_outermost(Parameter parameter) {
  const EncodingInfo& blocks = info(parameter.encoding);
  const Dims& dims = parameter.shape.dims;
  if (dims.size() != 2 || dims[1] % blocks.block_elements != 0 || blocks.trailing_bytes != 0) {
    return error("has the block order INPUT_BLOCK_MAJOR, which needs a matrix whose rows are whole blocks");
  }
  CANTER_ASSIGN(const Tensor from, stored_tensor(parameter));
  CANTER_ASSIGN(Tensor to, Tensor::allocate(from.shape()));
  const int64_t rows = dims[0], per_row = dims[1] / blocks.block_elements, bytes = blocks.block_bytes;
  for (int64_t i = 0; i < rows * per_row; ++i) {
    std::copy_n(from.data() + (i % per_row * rows + i / per_row) * bytes, bytes, to.data() + i * bytes);
  }
  parameter.data = Parameter::dense({}, {}, to).data;
  parameter.pattern_bytes = 0;
  return parameter;
}

Dims without_ones(DimsView dims) {
  Dims kept;
  std::ranges::copy_if(dims, std::back_inserter(kept), [](int64_t size) { return size != 1; });
  return kept;
}

// Finds the bytes of one global, and what they are.
class Lookup {
 public:
  Lookup(const Module& module, const Op& global, stablehlo::ParameterName name)
      : name_(std::move(name)), type_(type_of_global(global)), wanted_(type_.shape()) {
    const Attr layout = module.op().attr("skainet.tensor_layouts").get(name_.key);
    const Attr kind = layout ? layout.get("kind") : module.op().attr("skainet.tensor_encodings").get(name_.key);
    if (is_float(wanted_.type)) annotated_ = encoding_named(kind.text()).value_or(Encoding::kDense);
    is_block_major_ = layout.get("block_order").text() == "INPUT_BLOCK_MAJOR";
  }

  Result<Parameter> run(Archives archives) const {
    std::string searched;
    for (const bool scoped : {true, false}) {
      for (const Archive& archive : archives) {
        if (scoped ? archive.scope().empty() || archive.scope() != name_.scope : !archive.scope().empty()) continue;
        searched += (searched.empty() ? "" : " or ") + archive.name();
        const Parameter* entry = archive.find(name_.key);
        if (!entry) continue;
        Result<Parameter> found = fit(*entry);
        if (!found.ok()) return error("{} in {} {}", title(), archive.name(), found.status().message());
        found->scope = name_.scope;
        return found;
      }
    }
    if (!searched.empty()) return error("{} is not in {}; {}", title(), searched, need());
    for (const Archive& archive : archives) {
      searched += fmt::format(", and {} is for {}", archive.name(), in_quotes(archive.scope()));
    }
    return error("{} is missing: no archive is given for its scope{}; {}", title(), searched, need());
  }

 private:
  std::string title() const {
    return fmt::format("the parameter {}{}",
                       name_.scope.empty() ? "" : in_quotes(name_.scope) + "::", in_quotes(name_.key));
  }

  // -1 if the global cannot be so encoded.
  int64_t size_as(Encoding encoding) const { return stored_bytes(wanted_, encoding).value_or(-1); }

  std::string need() const {
    std::string dense = fmt::format("{} takes {} bytes", type_.text(), size_as(Encoding::kDense));
    if (annotated_ == Encoding::kDense || size_as(annotated_) < 0) return dense;
    return fmt::format("{}, or {} as {}", dense, size_as(annotated_), name(annotated_));
  }

  Parameter viewed(Parameter entry, ElementType type, Encoding encoding) const {
    entry.shape = wanted_.with_type(type);
    entry.encoding = encoding;
    entry.is_typed = true;
    entry.metadata.clear();
    return entry;
  }

  // Whether a matrix of bytes, or an array of higher rank, has the global's rows as blocks or as packed elements.
  bool has_rows_as_bytes(const Parameter& entry) const {
    const bool is_packed = size_as(Encoding::kDense) < wanted_.count();
    const bool is_blocks = annotated_ != Encoding::kDense && entry.size() == size_as(annotated_);
    if (wanted_.rank() == 0 || (!is_packed && !is_blocks)) return false;
    // Such blocks are in no rows of the global's.
    if (is_block_major_) return true;
    const Dims rows = without_ones(DimsView(wanted_.dims).first(wanted_.rank() - 1));
    const Dims given = without_ones(entry.shape.dims);
    return std::ranges::mismatch(rows, given).in1 == rows.end();
  }

  // The errors of these three follow the parameter's name.
  Result<Parameter> fit(const Parameter& entry) const {
    if (!entry.unknown_type.empty()) return error("is {}", entry.type_text());
    CANTER_TRY(check_readable(entry).prefixed("cannot be read"));
    if (name_.offset != 0 || name_.length) return fit_range(entry);
    const ElementType type = entry.shape.type;
    const bool is_encoded = entry.encoding != Encoding::kDense;
    // A vector of ui8 is all that safetensors can make of untyped bytes.
    if (type == ElementType::kU8 && (entry.shape.rank() == 1 || has_rows_as_bytes(entry))) return fit_bytes(entry);
    // A program may decode the blocks itself.
    if (is_encoded && is_integer(wanted_.type) && byte_width(wanted_.type) == 1) return fit_bytes(entry);

    const bool widens = is_float(type) && is_float(wanted_.type) && byte_width(type) < byte_width(wanted_.type) &&
                        !type_.quantization();
    const bool type_fits = is_encoded ? is_float(wanted_.type) : type == wanted_.type || widens;
    const Dims given = without_ones(entry.shape.dims), wanted = without_ones(wanted_.dims);
    if (type_fits && given == wanted) return viewed(entry, is_encoded ? wanted_.type : type, entry.encoding);
    if (entry.shape.count() != wanted_.count() || !type_fits)
      return error("is {} and has {} bytes, but {}", entry.type_text(), entry.size(), need());
    return error("is {}, but its global is {}{}", entry.type_text(), type_.text(),
                 std::ranges::is_permutation(given, wanted) ? "; a transpose of it would fit" : "");
  }

  Result<Parameter> fit_range(const Parameter& entry) const {
    const int64_t length = name_.length.value_or(size_as(Encoding::kDense));
    if (name_.offset > entry.size() || length > entry.size() - name_.offset) {
      return error("has {} bytes, but the global takes {} from offset {}", entry.size(), length, name_.offset);
    }
    Parameter part{.key = entry.key, .shape = {ElementType::kU8, {length}}, .is_typed = false};
    if (entry.pattern_bytes) {
      Tensor pattern(Shape{ElementType::kU8, {entry.pattern_bytes}});
      std::rotate_copy(entry.data.get(), entry.data.get() + name_.offset % entry.pattern_bytes,
                       entry.data.get() + entry.pattern_bytes, pattern.data());
      part.data = Parameter::dense({}, {}, pattern).data;
      part.pattern_bytes = entry.pattern_bytes;
    } else {
      part.data = {entry.data, entry.data.get() + name_.offset};
    }
    return fit_bytes(part);
  }

  // SKaiNET's annotations tell of an encoding even where the bytes are plain, so the size decides.
  Result<Parameter> fit_bytes(const Parameter& entry) const {
    if (entry.size() == size_as(Encoding::kDense)) return viewed(entry, wanted_.type, Encoding::kDense);
    if (entry.size() != size_as(annotated_)) return error("has {} bytes, but {}", entry.size(), need());
    const Parameter encoded = viewed(entry, wanted_.type, annotated_);
    return is_block_major_ ? with_rows_outermost(encoded) : encoded;
  }

  stablehlo::ParameterName name_;
  Type type_;
  Shape wanted_;
  Encoding annotated_ = Encoding::kDense;
  bool is_block_major_ = false;
};

// By the symbols of the globals, in their order.
using Found = std::vector<std::pair<std::string_view, Parameter>>;

Result<Found> find_all(const Module& module, std::span<const Op* const> globals, Archives archives) {
  Found found;
  Status status;
  size_t failures = 0;
  for (const Op* global : globals) {
    const std::string_view symbol = global->text("sym_name");
    if (global->attr("initial_value").is(stablehlo::AttrKind::kElements)) continue;
    const std::optional<stablehlo::ParameterName> name = parameter_of(*global);
    Result<Parameter> parameter = name ? Lookup(module, *global, *name).run(archives)
                                       : error("the global {} is loaded, but has no value", in_quotes(symbol));
    if (parameter.ok()) {
      found.emplace_back(symbol, *std::move(parameter));
    } else if (++failures <= kMaxErrors) {
      status.merge(parameter.status().at(global->span()));
    }
  }
  if (failures > kMaxErrors) status.merge(error("{} more parameters are missing or do not fit", failures - kMaxErrors));
  CANTER_TRY(status);
  return found;
}

// What a load becomes: a constant, and the encoding that it is still in.
struct Stored {
  Tensor elements;  // Of rank 0 for a splat.
  Encoding encoding = Encoding::kDense;
};

Result<Stored> prepare(Parameter parameter, Blocks blocks) {
  if (blocks == Blocks::kKeepEncoded && stays_encoded(parameter.encoding) && parameter.shape.count() > 0) {
    CANTER_ASSIGN(Tensor bytes, stored_tensor(parameter));
    return Stored{std::move(bytes), parameter.encoding};
  }
  const bool is_splat = parameter.pattern_bytes && parameter.encoding == Encoding::kDense && parameter.size() > 0 &&
                        bit_width(parameter.shape.type) >= 8 &&
                        byte_width(parameter.shape.type) % parameter.pattern_bytes == 0;
  if (is_splat) parameter.shape.dims.clear();
  CANTER_ASSIGN(Tensor elements, decode(parameter));
  return Stored{std::move(elements)};
}

Value load(Builder& b, const Stored& stored, Type type) {
  stablehlo::Context& context = b.context();
  const ElementType element = stored.elements.type();
  Value value;
  if (stored.encoding == Encoding::kDense) {
    const Type own = element == type.element_type() ? type : context.with_element(type, element);
    value = b.constant(context.elements(own, stored.elements));
  } else {
    const Attr target = context.string(fmt::format("{}{}", kDecodeCallPrefix, name(stored.encoding)));
    const Type flat = context.tensor_type(Shape{ElementType::kF32, {product(type.dims())}});
    value =
        b(OpKind::kCustomCall, {b.constant(context.elements(stored.elements))}, {{"call_target_name", target}}, flat);
    value = b(OpKind::kReshape, {value}, {}, context.with_element(type, ElementType::kF32));
  }
  return !value || value.type() == type ? value : b(OpKind::kConvert, {value}, {}, type);
}

// Where no global can be seen.
bool is_in_inner_module(const Op& op) {
  for (const Op* outer = &op; outer->parent(); outer = outer->parent()->parent()) {
    if (outer->kind() == OpKind::kModule) return true;
  }
  return false;
}

// Names that no symbol or key of a module has.
class FreshNames {
 public:
  explicit FreshNames(const Module& module) {
    for (const Op& op : module.body()) {
      taken_.emplace(op.text("sym_name"));
      if (op.kind() != OpKind::kGlobal) continue;
      if (const auto name = parameter_of(op)) taken_.insert(name->key);
    }
  }

  std::string make(std::string_view preferred) {
    std::string name(preferred);
    while (name.empty() || !taken_.insert(name).second) name = fmt::format("constant_{}", next_++);
    return name;
  }

 private:
  std::unordered_set<std::string> taken_;
  int64_t next_ = 0;
};

}  // namespace

Result<std::vector<Parameter>> find_parameters(const Module& module, Archives archives) {
  CANTER_ASSIGN(Found found, find_all(module, loaded_globals(module), archives));
  std::vector<Parameter> parameters;
  for (auto& [symbol, parameter] : found) parameters.push_back(std::move(parameter));
  return parameters;
}

Result<Module> inline_parameters(const Module& module, Archives archives, Blocks blocks) {
  const std::vector<const Op*> globals = loaded_globals(module);
  CANTER_ASSIGN(const Found found, find_all(module, globals, archives));
  std::unordered_map<std::string_view, const Op*> by_symbol;
  for (const Op* global : globals) by_symbol.emplace(global->text("sym_name"), global);
  std::unordered_map<std::string_view, Stored> bound;
  std::vector<Parameter> values;
  for (const auto& [symbol, parameter] : found) values.push_back(parameter.as_stored());
  CANTER_TRY(align_together(values));
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string_view symbol = found[i].first;
    const Result<Stored> stored = prepare(std::move(values[i]), blocks);
    CANTER_TRY(stored.status().at(by_symbol.at(symbol)->span()));
    bound.emplace(symbol, *stored);
  }
  return copy_replacing(module, [&](const Op& op, Builder& b, Value& result) {
    if (op.kind() != OpKind::kGlobalLoad) return op.kind() == OpKind::kGlobal;
    const std::string_view symbol = op.text("global");
    result = bound.contains(symbol) ? load(b, bound.at(symbol), op.result().type())
                                    : b.constant(by_symbol.at(symbol)->attr("initial_value"));
    return true;
  });
}

Result<Lifted> lift_constants(const Module& module, int64_t min_bytes, const std::string& scope) {
  FreshNames names(module);
  std::vector<Parameter> parameters;
  std::vector<Type> types;
  // Constants of one type that share their bytes, as the uses of a resource do, share a global.
  std::map<std::pair<const std::byte*, const void*>, size_t> positions;
  const auto lift = [&](const Op& op, Builder& b, Value& result) {
    if (op.kind() != OpKind::kConstant || is_in_inner_module(op)) return false;
    const Attr value = op.attr("value");
    const Type type = op.result().type();
    if (value.is_elided() || value.is_splat() || type.element().kind() == stablehlo::TypeKind::kIndex) return false;
    const Tensor& elements = value.stored();
    if (elements.count() == 0 || stored_bytes(elements.shape(), Encoding::kDense) < min_bytes) return false;
    const auto [position, is_new] = positions.try_emplace({elements.data(), type.storage()}, parameters.size());
    if (is_new) {
      parameters.push_back(Parameter::dense(scope, names.make(value.text()), elements));
      types.push_back(type);
    }
    result = load_global(b, parameters[position->second].key, type);
    return true;
  };
  CANTER_ASSIGN(Module copy, copy_replacing(module, lift));
  Op* const first = copy.body().empty() ? nullptr : &*copy.body().begin();
  for (size_t i = 0; i < types.size(); ++i) {
    CANTER_TRY(add_global(copy, parameters[i].key, scope, parameters[i].key, types[i], first).status());
  }
  return Lifted{std::move(copy), std::move(parameters)};
}

}  // namespace canter::api
