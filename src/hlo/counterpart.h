#pragma once

#include "hlo/attributes.h"

// The attributes of an op of StableHLO, in terms that need no StableHLO. A record's Counterpart writes and reads them,
// and translate/ converts.
namespace canter::hlo {

struct EnumCase {
  std::string_view name;  // Such as "TOTALORDER".
};

struct Field {
  // The attribute's name in StableHLO. A window has none, since it stands for several.
  std::string_view name;
  std::variant<bool, int64_t, EnumCase, Dims, Tensor, DotDims, ConvDims, IndexingDims, Window> value;
};
using Fields = std::vector<Field>;

// The attributes of one verified op, with their defaults.
class FieldReader {
 public:
  virtual bool flag(std::string_view name) const = 0;
  virtual int64_t integer(std::string_view name) const = 0;
  virtual Dims dims(std::string_view name) const = 0;
  // The position of an enum's value among `cases`.
  virtual size_t choice(std::string_view name, std::span<const std::string_view> cases) const = 0;

 protected:
  ~FieldReader() = default;
};

}  // namespace canter::hlo
