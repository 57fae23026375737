"""The elastic net along a path of penalties, scaled as in R's glmnet."""
