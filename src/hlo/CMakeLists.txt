canter_layer(hlo COMMON hlo/graph.h)
