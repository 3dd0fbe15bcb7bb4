#pragma once

#include <span>
#include <vector>

#include "base/tensor.h"

// Lets a run write to a caller's arrays, which may overlap in any way, although an engine's must not.
namespace canter::api {

// Replaces by a copy each donated argument that shares memory with another, or that lies in a mapped file.
Status protect_donated(std::span<Tensor> arguments, DimsView donated);

// The places that a run may write to as it goes. One that shares memory with another or with an argument becomes a
// default Tensor.
std::vector<Tensor> separate_places(std::span<const Tensor> places, std::span<const Tensor> arguments);

// Copies each result that is not yet in its place, which has its shape.
Status deliver(std::vector<Tensor> results, std::span<Tensor> places);

}  // namespace canter::api
