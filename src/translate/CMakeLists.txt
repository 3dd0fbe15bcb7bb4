canter_layer(translate USES stablehlo hlo COMMON stablehlo/accessors.h translate/lower.h hlo/builder.h)
