#include "stablehlo/context.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "stablehlo/arena.h"
#include "stablehlo/attr_def.h"
#include "stablehlo/hash_table.h"
#include "stablehlo/text/spell.h"

namespace canter::stablehlo {
namespace {

TypesView members_of(const TypeStorage& type) { return {type.members, type.member_count}; }
std::span<const Attr> items_of(const AttrStorage& attr) { return {attr.items, attr.item_count}; }

uint64_t hash_dims(uint64_t hash, DimsView dims) {
  for (const int64_t value : dims) hash = hash_mix(hash + 1, value);
  return hash;
}

// A key holds what tells types apart. Its other fields follow from those, and `intern` fills them in.
uint64_t hash_key(const TypeStorage& key) {
  uint64_t hash = hash_mix(static_cast<uint64_t>(key.kind), key.element);
  hash = hash_dims(hash_dims(hash, key.dims), key.bounds);
  for (const Type member : members_of(key)) hash = hash_mix(hash, member.storage());
  if (key.kind == TypeKind::kScalar) hash = hash_mix(hash, static_cast<uint64_t>(key.element_type));
  if (key.kind == TypeKind::kQuantized) {
    for (const double scale : key.quantization->scales) hash = hash_mix(hash, std::bit_cast<uint64_t>(scale));
    hash = hash_dims(hash, key.quantization->zero_points);
  }
  return hash_mix(hash, hash_text(key.kind == TypeKind::kOpaque ? key.text : key.encoding));
}

bool matches(const TypeStorage& type, const TypeStorage& key) {
  if (type.kind != key.kind) return false;
  if (key.kind == TypeKind::kScalar) return type.element_type == key.element_type;
  if (key.kind == TypeKind::kQuantized) return *type.quantization == *key.quantization;
  if (key.kind == TypeKind::kOpaque) return type.text == key.text;
  return type.element == key.element && std::ranges::equal(type.dims, key.dims) &&
         std::ranges::equal(type.bounds, key.bounds) && std::ranges::equal(members_of(type), members_of(key)) &&
         type.input_count == key.input_count && type.encoding == key.encoding;
}

uint64_t hash_key(const AttrStorage& key) {
  uint64_t hash = hash_mix(hash_mix(static_cast<uint64_t>(key.kind), key.type.storage()), key.bits);
  for (const Attr item : items_of(key)) hash = hash_mix(hash, item.storage());
  return hash_mix(hash_dims(hash, key.dims), hash_text(key.text));
}

bool matches(const AttrStorage& attr, const AttrStorage& key) {
  return attr.kind == key.kind && attr.type == key.type && attr.bits == key.bits && same_text(attr.text, key.text) &&
         attr.detail == key.detail && std::ranges::equal(attr.dims, key.dims) &&
         std::ranges::equal(items_of(attr), items_of(key));
}

// Bytecode ends a text at its first NUL, so those within its strings are escaped.
std::string without_nul(std::string_view text) {
  std::string escaped;
  for (size_t at = text.find('\0'); at != std::string_view::npos; at = text.find('\0')) {
    escaped.append(text.substr(0, at)).append("\\00");
    text.remove_prefix(at + 1);
  }
  return escaped.append(text);
}

}  // namespace

struct Context::Tables {
  Arena arena;
  HashTable<const TypeStorage*> types;
  HashTable<const AttrStorage*> attrs;
  std::deque<Quantization> quantizations;
  std::deque<Tensor> tensors;
  Type scalars[static_cast<int>(ElementType::kBC32) + 1];
};

Context::Context(std::shared_ptr<const Context> base) : base_(std::move(base)), tables_(std::make_unique<Tables>()) {}
Context::~Context() = default;

Type Context::intern(const TypeStorage& key) {
  const uint64_t hash = hash_key(key);
  for (const Context* context = this; context; context = context->base_.get()) {
    const auto* found = context->tables_->types.find(hash, [&](const TypeStorage* t) { return matches(*t, key); });
    if (found) return Type(*found);
  }
  Arena& arena = tables_->arena;
  TypeStorage& type = arena.make(key);
  type.dims = arena.copy(key.dims);
  type.bounds = arena.copy(key.bounds);
  type.members = arena.copy(members_of(key)).data();
  type.encoding = arena.copy(key.encoding);
  if (key.quantization) type.quantization = &tables_->quantizations.emplace_back(*key.quantization);
  if (key.element) {
    type.element_type = key.element->element_type;
    type.quantization = key.element->quantization;
  }
  type.is_static = key.kind != TypeKind::kUnranked && std::ranges::count(key.dims, kDynamic) == 0 &&
                   std::ranges::all_of(members_of(key), &Type::is_static);
  type.text = arena.copy(spell(Type(&type)));
  tables_->types.insert(hash, &type);
  return Type(&type);
}

Type Context::scalar_type(ElementType type) {
  if (type == ElementType::kToken) return token_type();
  Type& known = tables_->scalars[static_cast<int>(type)];
  if (!known) known = intern(TypeStorage{.kind = TypeKind::kScalar, .element_type = type});
  return known;
}

Type Context::index_type() { return intern(TypeStorage{.kind = TypeKind::kIndex, .element_type = ElementType::kI64}); }

Type Context::quantized_type(const Quantization& quantization) {
  return intern(
      TypeStorage{.kind = TypeKind::kQuantized, .element_type = quantization.storage, .quantization = &quantization});
}

Type Context::tensor_type(Type element, DimsView dims, DimsView bounds, std::string_view encoding) {
  Dims kept(bounds);
  for (size_t d = 0; d < kept.size(); ++d) {
    if (dims[d] != kDynamic) kept[d] = kDynamic;
  }
  if (std::ranges::count(kept, kDynamic) == std::ssize(kept)) kept.clear();
  return intern(TypeStorage{
      .kind = TypeKind::kTensor, .element = element.storage(), .dims = dims, .bounds = kept, .encoding = encoding});
}

Type Context::tensor_type(const Shape& shape) {
  return shape.type == ElementType::kToken ? token_type() : tensor_type(scalar_type(shape.type), shape.dims);
}

Type Context::with_element(Type tensor, Type element) {
  if (tensor.element() == element) return tensor;
  if (tensor.kind() == TypeKind::kUnranked) return unranked_type(element);
  return tensor_type(element, tensor.dims(), tensor.bounds(), tensor.encoding());
}

Type Context::unranked_type(Type element) {
  return intern(TypeStorage{.kind = TypeKind::kUnranked, .element = element.storage()});
}

Type Context::buffer_type(Type element, DimsView dims, std::string_view layout) {
  return intern(TypeStorage{.kind = TypeKind::kBuffer, .element = element.storage(), .dims = dims, .encoding = layout});
}

Type Context::token_type() { return intern(TypeStorage{.kind = TypeKind::kToken}); }

Type Context::tuple_type(TypesView members) {
  return intern(TypeStorage{.kind = TypeKind::kTuple, .members = members.data(), .member_count = members.size()});
}

Type Context::future_type(TypesView members) {
  return intern(TypeStorage{.kind = TypeKind::kFuture, .members = members.data(), .member_count = members.size()});
}

Type Context::function_type(TypesView inputs, TypesView results) {
  Types members(inputs);
  members.append(results);
  return intern(TypeStorage{.kind = TypeKind::kFunction,
                            .input_count = static_cast<uint32_t>(inputs.size()),
                            .members = members.data(),
                            .member_count = members.size()});
}

Type Context::opaque_type(std::string_view text) { return intern(TypeStorage{.text = without_nul(text)}); }

Attr Context::intern(const AttrStorage& key) {
  const uint64_t hash = hash_key(key);
  for (const Context* context = this; context; context = context->base_.get()) {
    const auto* found = context->tables_->attrs.find(hash, [&](const AttrStorage* a) { return matches(*a, key); });
    if (found) return Attr(*found);
  }
  Arena& arena = tables_->arena;
  AttrStorage& attr = arena.make(key);
  attr.text = arena.copy(key.text);
  attr.dims = arena.copy(key.dims);
  attr.items = arena.copy(items_of(key)).data();
  tables_->attrs.insert(hash, &attr);
  return Attr(&attr);
}

Attr Context::unit() { return intern(AttrStorage{}); }

Attr Context::integer(int64_t value, Type type) {
  return intern(AttrStorage{.kind = AttrKind::kInteger, .type = type, .bits = static_cast<uint64_t>(value)});
}

Attr Context::number(Scalar value) {
  const Type type = scalar_type(value.type);
  if (is_float(value.type)) return intern(AttrStorage{.kind = AttrKind::kFloat, .type = type, .bits = value.bits});
  if (!is_complex(value.type)) return integer(value.to_int(), type);
  const auto imag = static_cast<int64_t>(value.imag_bits);
  return intern(AttrStorage{.kind = AttrKind::kComplex, .type = type, .bits = value.bits, .dims = {&imag, 1}});
}

Attr Context::string(std::string_view text) { return intern(AttrStorage{.kind = AttrKind::kString, .text = text}); }
Attr Context::symbol(std::string_view name) { return intern(AttrStorage{.kind = AttrKind::kSymbol, .text = name}); }
Attr Context::opaque(std::string_view text) {
  return intern(AttrStorage{.kind = AttrKind::kOpaque, .text = without_nul(text)});
}
Attr Context::type_attr(Type type) { return intern(AttrStorage{.kind = AttrKind::kType, .type = type}); }

Attr Context::array(std::span<const Attr> items) {
  return intern(AttrStorage{.kind = AttrKind::kArray, .items = items.data(), .item_count = items.size()});
}

Attr Context::dictionary(std::span<const NamedAttr> entries) {
  SmallVector<NamedAttr, 4> sorted(entries);
  std::ranges::sort(sorted, {}, &NamedAttr::name);
  SmallVector<Attr, 8> items;
  for (const NamedAttr& entry : sorted) {
    items.push_back(string(entry.name));
    items.push_back(entry.value);
  }
  return intern(AttrStorage{.kind = AttrKind::kDictionary, .items = items.data(), .item_count = items.size()});
}

Attr Context::dims(DimsView values, ElementType type) {
  return intern(AttrStorage{.kind = AttrKind::kDenseArray, .type = scalar_type(type), .dims = values});
}

Attr Context::elements(Tensor value) {
  const Type type = tensor_type(value.shape());
  return elements(type, std::move(value));
}

Attr Context::splat(DimsView dims, Scalar value) {
  return elements(tensor_type(scalar_type(value.type), dims), Tensor::filled({}, value));
}

Attr Context::elements(Type type, Tensor stored, std::string_view resource) {
  const Tensor& kept = tables_->tensors.emplace_back(std::move(stored));
  return Attr(&tables_->arena.make(
      AttrStorage{.kind = AttrKind::kElements, .type = type, .text = tables_->arena.copy(resource), .detail = &kept}));
}

void Context::fill_resource(Attr resource, Tensor stored) {
  const_cast<Tensor&>(resource.stored()) = std::move(stored);
}

Attr Context::enum_case(const EnumDef& def, int64_t value) {
  return intern(AttrStorage{
      .kind = AttrKind::kEnum, .bits = static_cast<uint64_t>(value), .text = def.cases[value], .detail = &def});
}

Attr Context::structure(const StructDef& def, std::span<const Attr> fields) {
  return intern(
      AttrStorage{.kind = AttrKind::kStruct, .items = fields.data(), .item_count = fields.size(), .detail = &def});
}

Attr Context::location(AttrKind kind, std::string_view text, DimsView position, std::span<const Attr> items) {
  return intern(
      AttrStorage{.kind = kind, .text = text, .dims = position, .items = items.data(), .item_count = items.size()});
}

}  // namespace canter::stablehlo
