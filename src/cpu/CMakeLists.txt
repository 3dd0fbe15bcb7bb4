foreach(layer machine vir emit emit/arm emit/x86 kernels program execute lowering codegen plan)
  add_subdirectory(${layer})
endforeach()

canter_layer(cpu USES hlo runtime cpu/machine cpu/vir cpu/emit cpu/emit/arm cpu/emit/x86 cpu/kernels cpu/program
                      cpu/execute cpu/lowering cpu/codegen cpu/plan)
