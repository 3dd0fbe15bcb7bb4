canter_layer(hlo COMMON hlo/builder.h)
