canter_layer(api USES stablehlo reference hlo translate runtime parameters graph cpu cpu/machine cpu/execute hostcalls
                      pjrt/client COMMON api/executable.h)
