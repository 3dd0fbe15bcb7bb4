#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/encoding.h"
#include "base/tensor.h"
#include "base/wording.h"

namespace canter::parameters {

// An array that lives outside a program. Copies share the bytes, which may be a range of a mapped file.
struct Parameter {
  // Shares the tensor's bytes, unless its elements have to be packed.
  static Parameter dense(std::string scope, std::string key, const Tensor& value);
  // `size` bytes behind `data`, which needs no alignment. Fails unless that is what `shape` takes in `encoding`.
  static Result<Parameter> stored(std::string scope, std::string key, Shape shape, Encoding encoding,
                                  std::shared_ptr<std::byte> data, int64_t size);

  // Its length in an archive.
  int64_t size() const { return *stored_bytes(shape, encoding); }
  // What `data` points to.
  std::string_view bytes() const;
  // BF16 and F16 as dense arrays of those types. Any other encoding stays.
  Parameter as_stored() const;
  // Such as "tensor<8x64xf32> as Q8_0", or "untyped".
  std::string type_text() const;

  std::string scope, key;
  Shape shape;  // Of the numbers that it stands for.
  Encoding encoding = Encoding::kDense;
  bool is_typed = true;  // An .irpa file need not say. The shape is then that of a vector of bytes.
  std::shared_ptr<std::byte> data;
  int pattern_bytes = 0;  // If not zero, `data` holds only so many bytes, which repeat.
  std::string metadata;   // What an .irpa file says beside it, which is passed on to the next.
  // What its file calls a type that Canter does not know. Such an entry is untyped, and only its use is an error.
  std::string unknown_type;
};

// Fails if the parameter's type is unknown, or if its bytes lie in a file that has changed. The next two call it.
Status check_readable(const Parameter& parameter);
// The stored bytes, as a vector of ui8. Shares them unless they are a pattern.
Result<Tensor> stored_tensor(const Parameter& parameter);
// The numbers, in the parameter's shape. Shares the bytes if they are dense, aligned and as a Tensor keeps them.
Result<Tensor> decode(const Parameter& parameter);
// Copies the dense parameters that are not aligned, as most in an ONNX file are not, so that `decode` need not. They
// share one block of huge pages, which is faulted in several times as fast as a block for each.
Status align_together(std::span<Parameter> parameters);

// The first few of the names that are not empty, each in quotes, with commas.
std::string quoted_names(std::span<const std::string> names);

}  // namespace canter::parameters
