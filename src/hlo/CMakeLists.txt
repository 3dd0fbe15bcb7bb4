canter_layer(hlo COMMON hlo/match.h hlo/ops/record.h hlo/passes/rewriter.h)
