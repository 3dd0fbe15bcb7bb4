canter_layer(workbench USES stablehlo reference hlo translate runtime parameters cpu/lowering cpu/execute api
             COMMON stablehlo/builder/builder.h workbench/access.h)
