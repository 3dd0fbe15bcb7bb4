library(testthat)
library(canter)

test_check("canter")
