canter_layer(cpu/emit USES cpu/machine cpu/vir)
