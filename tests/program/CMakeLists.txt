# It names no layer of the compiler, so it also shows that the executor links without one.
canter_test(program USES cpu/execute cpu/program runtime)
