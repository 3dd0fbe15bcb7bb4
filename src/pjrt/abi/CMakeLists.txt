canter_layer(pjrt/abi)
