canter_test(pjrt USES pjrt/plugin)
