canter_layer(api USES stablehlo reference hlo translate runtime parameters graph cpu cpu/machine cpu/execute hostcalls
                      pjrt/client COMMON api/executable.h api/source.h api/engine.h stablehlo/builder/builder.h)
