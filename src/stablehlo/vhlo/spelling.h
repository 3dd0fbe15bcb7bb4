#pragma once

#include <string>
#include <vector>

#include "stablehlo/bytecode/dialects/dialects.h"
#include "stablehlo/vhlo/codes.h"
#include "stablehlo/vhlo/forms.h"

namespace canter::stablehlo::vhlo {

// Something in a module that the target lacks.
struct Shortfall {
  std::string what;
  Version since;
  const Op* op = nullptr;
};

// Writes the IR as the VHLO of one release, and what VHLO lacks in its own dialect. It goes on past what the release
// lacks, and its output is then of no use.
class VhloSpelling final : public bytecode::Spelling {
 public:
  // With `assume_expanded`, what `expand` would replace is no shortfall.
  VhloSpelling(bytecode::PlainSpelling& plain, Version target, bool assume_expanded)
      : Spelling(plain.out), plain_(plain), target_(target), assume_expanded_(assume_expanded) {}

  bytecode::EncodedOp op(const Op& op) override;
  bytecode::Ref location(Attr value) override { return plain_.location(value); }
  bytecode::Ref cast() override { return plain_.cast(); }

  // The first place of each, in order. After many, only those that need a still later release.
  std::span<const Shortfall> shortfalls() const { return shortfalls_; }
  // The first release that has everything so far, or the target if that is later.
  Version needed() const { return needed_; }

 private:
  using Entry = bytecode::Entry;
  using Ref = bytecode::Ref;

  // In write_values.cc.
  Ref encode(Attr value) override;
  Ref encode(Type value) override;
  Entry attr_entry(uint8_t code) { return {out, bytecode::Table::kAttrs, kDialect, code}; }
  Entry type_entry(TypeCode code) { return {out, bytecode::Table::kTypes, kDialect, code}; }
  Ref scalar_type(ElementType type);
  Ref tensor(ElementType element, DimsView dims, std::string_view blob);
  Ref list(Attr value);
  Ref number(int64_t value);
  Ref dictionary_of_fields(Attr value);
  Ref foreign(Attr value);
  void require(Version since, std::string_view what, std::string_view detail);

  // In write_ops.cc.
  const Form& choose_form(const Op& op, std::span<const Form> forms);
  Ref property(const Op& op, Source source);
  Ref none() { return attr_entry(kTypeAttr).ref(type_entry(kNoneType).finish()).finish(); }
  Ref default_value(const Op& op, const AttrDef& def);
  Ref filled(ElementType element, DimsView dims, bool one);
  Ref metadata(const Op& op, Attr value);

  bytecode::PlainSpelling& plain_;
  const Version target_;
  const bool assume_expanded_;
  Version needed_ = target_;
  const Op* op_ = nullptr;
  std::vector<Shortfall> shortfalls_;
};

}  // namespace canter::stablehlo::vhlo
