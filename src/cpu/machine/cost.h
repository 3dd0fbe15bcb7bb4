#pragma once

#include <cstdint>

// The back end's one estimate of time. Fusion, scheduling, the grouping of kernels and the executor all count in it.
// It knows little of memory, so it can be a hundred times too low for a kernel that waits for that.
namespace canter::cpu {

// Time on one core, in simple instructions such as a vector addition.
using Cost = double;

namespace cost {

// About three instructions a cycle, at 2 GHz.
inline constexpr Cost kNanosecond = 6;
inline constexpr Cost kMicrosecond = 1000 * kNanosecond;

// Instructions. A vector costs as much as a scalar.
inline constexpr Cost kSimple = 1;
inline constexpr Cost kAccess = 2;          // A load or store of consecutive elements, with its address.
inline constexpr Cost kUncachedAccess = 7;  // The same in an array that no cache holds.
inline constexpr Cost kLaneLoad = 4;        // For each lane of a gather.
inline constexpr Cost kLaneStore = 6;       // For each lane of a scatter.
inline constexpr Cost kLatency = 4;         // For an instruction that must wait for the one before.
inline constexpr Cost kLoopStart = 4;       // Setting up a loop.
inline constexpr Cost kDivision = 8;        // Or a square root.
inline constexpr Cost kElementary = 20;     // Such as an exponential.
inline constexpr Cost kAcrossLanes = 40;    // Combining the lanes of a vector.
inline constexpr Cost kCall = 100;          // Of a library function, with the registers that it makes us save.

// Starting a kernel from the executor.
inline constexpr Cost kKernelStart = 20 * kNanosecond;
// Below this, waking a second core takes longer than it saves.
inline constexpr Cost kLeastShared = 4 * kMicrosecond;
// How much a kernel does before it looks whether its run has been stopped.
inline constexpr Cost kBetweenStopChecks = 1000 * kMicrosecond;

}  // namespace cost

// An array of up to this many elements may be held as that many scalars. A few ops on each then cost less than starting
// a kernel.
inline constexpr int64_t kMaxScalarElements = 16;

}  // namespace canter::cpu
