#include "stablehlo/input_names.h"

#include <algorithm>

#include "stablehlo/tuples.h"

namespace canter::stablehlo {
namespace {

constexpr std::string_view kAttribute = "canter.input_names";

}  // namespace

void set_input_names(Context& context, Function function, std::span<const std::string> names) {
  if (std::ranges::all_of(names, &std::string::empty)) return;
  std::vector<Attr> list;
  for (size_t i = 0; i < names.size(); ++i) {
    const Type type = function.type().inputs()[i];
    const bool is_numbered = type.is_tuple() && !names[i].empty();
    for (size_t leaf = 0, count = tuple_leaves({&type, 1}).size(); leaf < count; ++leaf) {
      list.push_back(context.string(is_numbered ? fmt::format("{}.{}", names[i], leaf) : names[i]));
    }
  }
  std::vector<NamedAttr> entries{{kAttribute, context.array(list)}};
  const Attr others = function.op().extra_attrs();
  for (size_t i = 0; i < others.size(); ++i) {
    if (others.entry(i).name != kAttribute) entries.push_back(others.entry(i));
  }
  function.op().set_extra_attrs(context.dictionary(entries));
}

std::vector<std::string> input_names(Function function) {
  std::vector<std::string> names(tuple_leaves(function.type().inputs()).size());
  const Attr list = function.op().attr(kAttribute);
  // Another tool may have changed the arguments and passed the attribute on.
  if (!list.is(AttrKind::kArray) || list.items().size() != names.size()) return names;
  for (size_t i = 0; i < names.size(); ++i) {
    if (list.items()[i].is(AttrKind::kString)) names[i] = list.items()[i].text();
  }
  return names;
}

}  // namespace canter::stablehlo
