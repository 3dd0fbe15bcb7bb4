#pragma once

#include <cstdint>

namespace canter::stablehlo {

// Every op, numbered densely. Each has one record in ops/.
// clang-format off
enum class OpKind : uint16_t {
  // builtin and func
  kModule, kFunc, kCall, kFuncReturn,
  // StableHLO: elementwise ops with a ScalarOp, under its name
  kAbs, kCbrt, kCeil, kClz, kCos, kExp, kExp2, kExpm1, kFloor, kImag, kIsFinite, kLog, kLog1p, kLog2, kLogistic,
  kNegate, kNot, kPopcnt, kReal, kRoundAway, kRoundEven, kRsqrt, kSign, kSin, kSqrt, kTan, kTanh, kAdd, kAnd, kAtan2,
  kComplex, kDivide, kMaximum, kMinimum, kMultiply, kOr, kPower, kRemainder, kShiftLeft, kShiftRightArithmetic,
  kShiftRightLogical, kSubtract, kXor,
  // StableHLO: other elementwise ops
  kBitcastConvert, kClamp, kCompare, kConvert, kFma, kReducePrecision, kSelect, kUniformDequantize, kUniformQuantize,
  // StableHLO: shapes and data movement
  kBroadcast, kBroadcastInDim, kConcatenate, kConstant, kDynamicSlice, kDynamicUpdateSlice, kIota, kPad, kReshape,
  kReverse, kSlice, kTranspose,
  // StableHLO: shapes known at run time
  kDynamicBroadcastInDim, kDynamicIota, kDynamicPad, kDynamicReshape, kGetDimensionSize, kRealDynamicSlice,
  kSetDimensionSize,
  // StableHLO: indexing and reductions
  kDynamicGather, kGather, kScatter, kTorchIndexSelect, kMap, kReduce, kReduceWindow, kSelectAndScatter, kSort,
  // StableHLO: linear algebra, normalization and random numbers
  kConvolution, kDynamicConv, kDot, kDotGeneral, kEinsum, kUnaryEinsum, kCholesky, kFft, kTriangularSolve,
  kBatchNormGrad, kBatchNormInference, kBatchNormTraining, kRng, kRngBitGenerator,
  // StableHLO: control flow, tuples and calls
  kCase, kIf, kWhile, kReturn, kGetTupleElement, kTuple, kOptimizationBarrier, kComposite, kCustomCall,
  // StableHLO: communication
  kAfterAll, kCreateToken, kInfeed, kOutfeed, kRecv, kSend, kPartitionId, kReplicaId, kAsyncDone, kAsyncStart,
  kAllGather, kAllReduce, kAllToAll, kCollectiveBroadcast, kCollectivePermute, kCollectiveReduce, kCrossReplicaSum,
  kReduceScatter,
  // CHLO
  kChloAcos, kChloAcosh, kChloAsin, kChloAsinAcosKernel, kChloAsinh, kChloAtan, kChloAtanh, kChloBesselI1e, kChloConj,
  kChloCosh, kChloDigamma, kChloErf, kChloErfInv, kChloErfc, kChloIsInf, kChloIsNegInf, kChloIsPosInf, kChloLgamma,
  kChloSinh, kChloSquare, kChloTan, kChloMulhi, kChloNextAfter, kChloPolygamma, kChloZeta, kChloConstant,
  kChloConstantLike, kChloRaggedDot, kChloScan, kChloTopK,
  // CHLO with implicit broadcasting; see OpDef::without_broadcast
  kChloBroadcastAdd, kChloBroadcastAnd, kChloBroadcastAtan2, kChloBroadcastCompare, kChloBroadcastComplex,
  kChloBroadcastDivide, kChloBroadcastMaximum, kChloBroadcastMinimum, kChloBroadcastMultiply, kChloBroadcastNextAfter,
  kChloBroadcastOr, kChloBroadcastPolygamma, kChloBroadcastPower, kChloBroadcastRemainder, kChloBroadcastSelect,
  kChloBroadcastShiftLeft, kChloBroadcastShiftRightArithmetic, kChloBroadcastShiftRightLogical, kChloBroadcastSubtract,
  kChloBroadcastXor, kChloBroadcastZeta,
  // Shardy
  kSdyAllGather, kSdyAllReduce, kSdyAllSlice, kSdyAllToAll, kSdyCollectivePermute, kSdyConstant, kSdyDataFlowEdge,
  kSdyManualComputation, kSdyMesh, kSdyNamedComputation, kSdyPropagationBarrier, kSdyReduceScatter,
  kSdyReplicatedToUnreduced, kSdyReshard, kSdyReturn, kSdyShardedToUnreduced, kSdyShardingConstraint,
  kSdyShardingGroup,
  // check and interpreter
  kExpectAlmostEq, kExpectAlmostEqConst, kExpectClose, kExpectEq, kExpectEqConst, kExpectSerializedEq, kPrint, kProbe,
  kRunParallel,
  // IREE's util
  kGlobal, kGlobalLoad,
  kCount,
};
// clang-format on

}  // namespace canter::stablehlo
