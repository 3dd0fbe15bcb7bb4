#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/tensor.h"
#include "parameters/zip.h"

// NumPy's .npy files, versions 1 to 3, and .npz files of them.
//
// NumPy has no name for bf16, or for the floats and integers of at most 8 bits that ml_dtypes adds. It saves them as
// raw bytes (`V2`, `V1`), so only the program that takes the array knows what they mean. tf32 travels as float32.
namespace canter::parameters {

// Reads an array in either byte order and either memory order. Raw bytes are taken as `wanted`, and are an error if
// they cannot be. Any other array has the type that its file says, which the caller must check. The tensor shares the
// file's bytes if it can use them as they are. An error starts with a verb, to follow the file's name.
Result<Tensor> decode_npy(const FileBytes& file, ElementType wanted);

// A .npy file, alone or as a member of an .npz file.
struct SavedArray {
  std::string name;  // For messages.
  FileBytes file;
  std::optional<ZipMember> member;

  // What numpy.savez was told to call it; empty for a .npy file.
  std::string_view key() const;
  // Whether the key says only where it comes, as arr_0 and input_0 do.
  bool is_numbered() const;
  // As decode_npy, with the name in errors.
  Result<Tensor> read(ElementType wanted) const;
};

// Those of an .npz file in the order of the call that saved them, or by number if all have names like arr_0 or input_0.
// Any other file is taken for one array.
Result<std::vector<SavedArray>> list_arrays(const std::string& name, const FileBytes& file);

// Adds to `files` what numpy.save would write for the tensor, which is not a token.
Status write_npy(FileSet& files, const std::string& path, const Tensor& tensor);

}  // namespace canter::parameters
