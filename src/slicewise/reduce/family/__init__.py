"""SIR's relatives: second-order methods, partial SIR and tests of predictors."""
