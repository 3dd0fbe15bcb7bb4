#include "stablehlo/mapped_files.h"

#include <algorithm>

namespace canter::stablehlo {

void MappedFiles::add(const void* address) {
  std::shared_ptr<const Mapping> file = Mapping::holding(address);
  if (!file) return;
  const auto place = std::ranges::lower_bound(files_, file);
  if (place == files_.end() || *place != file) files_.insert(place, std::move(file));
}

void MappedFiles::add_constants(const Op& op) {
  for (const AttrSlot& slot : op.slots()) {
    if (slot.value.is(AttrKind::kElements)) add(slot.value.stored().data());
  }
  for (size_t i = 0; i < op.region_count(); ++i) {
    for (const Op& inner : op.region(i)) add_constants(inner);
  }
}

Status MappedFiles::check() const {
  // The files are in the order of their addresses, on which no message may depend.
  Status first;
  for (const std::shared_ptr<const Mapping>& file : files_) {
    const Status status = file->check();
    if (!status.ok() && (first.ok() || status.message() < first.message())) first = status;
  }
  return first;
}

}  // namespace canter::stablehlo
